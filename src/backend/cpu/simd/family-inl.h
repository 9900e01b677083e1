// Compiles some files of ops/families/ once for each instruction set, and registers their operators
// in the last pass. CMake makes the units that include this, and the list that FOOTHILL_FAMILIES
// names, which gives each family a namespace and sets FOOTHILL_FAMILY to its path.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/family-inl.h"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/kernel-inl.h"
#include "ops/call.h"

#undef FOOTHILL_FORWARDED
#undef FOOTHILL_POINTWISE
#undef FOOTHILL_DEFINE

#define FOOTHILL_DTYPES(name, ...) constexpr DTypeSet name = __VA_ARGS__;

#if HWY_ONCE
#define FOOTHILL_DEFINE(name, ...) \
  [[maybe_unused]] const bool k##name##Defined = define_pointwise(#name, k##name, __VA_ARGS__);
#else
#define FOOTHILL_DEFINE(name, ...)
#endif

#define FOOTHILL_FORWARDED(name, ...)                                   \
  [[maybe_unused]] constexpr PointwiseDefinition k##name = __VA_ARGS__; \
  FOOTHILL_DEFINE(name, {})

#define FOOTHILL_POINTWISE(name, formula, ...)                                             \
  constexpr PointwiseDefinition k##name = __VA_ARGS__;                                     \
  constexpr KernelTable k##name##Kernels = make_kernels<formula, kernel_needs(k##name)>(); \
  [[maybe_unused]] const bool k##name##Registered =                                        \
      register_kernels(HWY_TARGET, formula_number(#name), k##name##Kernels);               \
  FOOTHILL_DEFINE(name, {#name, #formula, FOOTHILL_FAMILY})

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {
namespace {
using namespace ops;
#include FOOTHILL_FAMILIES
}  // namespace
}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
