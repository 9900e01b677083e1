// Compiles the file that FOOTHILL_FAMILY names: its definitions once, and its formulas once for
// each instruction set. CMake makes a unit that includes this for each file of ops/families/.

#ifndef FOOTHILL_FAMILY_IS_DEFINED
#define FOOTHILL_FAMILY_IS_DEFINED

#include "ops/definition.h"

#define FOOTHILL_FORMULA
#define FOOTHILL_POINTWISE(name, ...)                              \
  constexpr PointwiseDefinition k##name##Definition = __VA_ARGS__; \
  const uint32_t k##name##Formula = define_pointwise({#name, FOOTHILL_FAMILY}, k##name##Definition);

namespace foothill::ops {
namespace {
#include FOOTHILL_FAMILY
}  // namespace
}  // namespace foothill::ops

#undef FOOTHILL_FORMULA
#undef FOOTHILL_POINTWISE

#define FOOTHILL_FORMULA HWY_INLINE
#define FOOTHILL_POINTWISE(name, ...)                                 \
  [[maybe_unused]] const bool k##name##Registered = register_kernels( \
      HWY_TARGET, ops::k##name##Formula, kKernels<name, ops::k##name##Definition>);

#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/family-inl.h"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {
namespace {
#include "ops/vocabulary.inc"
// After the vocabulary.
#include FOOTHILL_FAMILY
}  // namespace
}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
