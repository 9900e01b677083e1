// The GNU C library has vector forms of its functions on doubles. This declares them for the
// target, and defines FOOTHILL_VECTOR_FORM(name) if there are any. See formula/lanes.inc for their
// use.
#if defined(FOOTHILL_SIMD_LIBMVEC_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_LIBMVEC_INL_H_
#undef FOOTHILL_SIMD_LIBMVEC_INL_H_
#else
#define FOOTHILL_SIMD_LIBMVEC_INL_H_
#endif

#include <hwy/highway.h>

#include <cmath>

#undef FOOTHILL_VECTOR_FORM
#undef FOOTHILL_VECTOR_PREFIX

// The names follow the vector function ABI of x86-64. Most of the functions came with version 2.35.
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35 && HWY_ARCH_X86_64
#if HWY_TARGET == HWY_AVX3
#define FOOTHILL_VECTOR_PREFIX "_ZGVeN8"
#elif HWY_TARGET == HWY_AVX2
#define FOOTHILL_VECTOR_PREFIX "_ZGVdN4"
#endif
#endif

#ifdef FOOTHILL_VECTOR_PREFIX
#define FOOTHILL_VECTOR_FORM(name) libmvec::name

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE::libmvec {

using Doubles [[gnu::vector_size(HWY_MAX_BYTES)]] = double;

#define FOOTHILL_UNARY(name) \
  Doubles name(Doubles x) noexcept __asm__(FOOTHILL_VECTOR_PREFIX "v_" #name);
FOOTHILL_UNARY(acos)
FOOTHILL_UNARY(acosh)
FOOTHILL_UNARY(asin)
FOOTHILL_UNARY(asinh)
FOOTHILL_UNARY(atan)
FOOTHILL_UNARY(atanh)
FOOTHILL_UNARY(cosh)
FOOTHILL_UNARY(erf)
FOOTHILL_UNARY(erfc)
FOOTHILL_UNARY(exp2)
FOOTHILL_UNARY(expm1)
FOOTHILL_UNARY(log1p)
FOOTHILL_UNARY(log2)
FOOTHILL_UNARY(sinh)
FOOTHILL_UNARY(tanh)
#undef FOOTHILL_UNARY
Doubles atan2(Doubles y, Doubles x) noexcept __asm__(FOOTHILL_VECTOR_PREFIX "vv_atan2");
Doubles pow(Doubles base, Doubles exponent) noexcept __asm__(FOOTHILL_VECTOR_PREFIX "vv_pow");

}  // namespace foothill::cpu::HWY_NAMESPACE::libmvec
HWY_AFTER_NAMESPACE();
#endif

#endif
