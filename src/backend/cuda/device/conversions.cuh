// The conversions for which a GPU has an instruction. Like the portable ones, they round to nearest
// even and keep subnormals.
#ifdef __CUDA_ARCH__

template <>
__forceinline__ float cast<float, F16>(F16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

template <>
__forceinline__ F16 cast<F16, float>(float value) {
  F16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}

#if __CUDA_ARCH__ >= 800
template <>
__forceinline__ BF16 cast<BF16, float>(float value) {
  BF16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}
#endif

#endif
