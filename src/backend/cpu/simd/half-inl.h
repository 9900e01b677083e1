// f16 and bf16 to and from f32, in registers. Highway 1.0.3 truncates to bf16, and without F16C
// gets f16 rounding, infinity and NaN wrong, so only its hardware f16 conversion is used.
#if defined(FOOTHILL_SIMD_HALF_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_HALF_INL_H_
#undef FOOTHILL_SIMD_HALF_INL_H_
#else
#define FOOTHILL_SIMD_HALF_INL_H_
#endif

#include "backend/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

// As many 16-bit lanes as a vector has floats.
using HalfTag = hn::Rebind<uint16_t, Tag<float>>;

HWY_INLINE hn::Vec<HalfTag> load_half(const std::byte* from) {
  return hn::LoadU(HalfTag(), reinterpret_cast<const uint16_t*>(from));
}

// The low 16 bits of each 32-bit lane of `first` and then of `second`.
template <class V>
HWY_INLINE Vector<uint16_t> low_halves(V first, V second) {
  return hn::ConcatEven(Tag<uint16_t>(), as<uint16_t>(second), as<uint16_t>(first));
}

// Leaves the bf16 in the upper 16 bits of each lane.
HWY_INLINE Vector<uint32_t> round_to_bf16(Vector<float> value) {
  const auto bits = as<uint32_t>(value);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), splat(1U));
  const auto rounded = hn::Add(hn::Add(bits, splat(0x7FFFU)), odd);
  // Rounding could carry a NaN into a number; all ones is a NaN.
  return hn::Or(rounded, as<uint32_t>(hn::VecFromMask(Tag<float>(), hn::IsNaN(value))));
}

// Loads half a vector's bytes.
HWY_INLINE Vector<float> load_widened(BF16 /*type*/, const std::byte* from) {
  return as<float>(hn::ShiftLeft<16>(hn::PromoteTo(Tag<uint32_t>(), load_half(from))));
}

HWY_INLINE Vector<uint16_t> narrow(BF16 /*type*/, Vector<float> first, Vector<float> second) {
  return hn::ConcatOdd(Tag<uint16_t>(), as<uint16_t>(round_to_bf16(second)),
                       as<uint16_t>(round_to_bf16(first)));
}

#if HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128)

using F16Tag = hn::Rebind<hwy::float16_t, Tag<float>>;

HWY_INLINE Vector<float> load_widened(F16 /*type*/, const std::byte* from) {
  return hn::PromoteTo(Tag<float>(), hn::BitCast(F16Tag(), load_half(from)));
}

HWY_INLINE Vector<uint16_t> narrow(F16 /*type*/, Vector<float> first, Vector<float> second) {
  return hn::Combine(Tag<uint16_t>(), hn::BitCast(HalfTag(), hn::DemoteTo(F16Tag(), second)),
                     hn::BitCast(HalfTag(), hn::DemoteTo(F16Tag(), first)));
}

#else

HWY_INLINE Vector<float> load_widened(F16 /*type*/, const std::byte* from) {
  const auto bits = hn::PromoteTo(Tag<int32_t>(), load_half(from));
  const auto magnitude = hn::And(bits, splat(0x7FFF));
  const auto rebias = splat(112 << 23);
  auto wide = hn::Add(hn::ShiftLeft<13>(magnitude), rebias);
  wide = hn::Add(wide, hn::IfThenElseZero(hn::Gt(magnitude, splat(0x7BFF)), rebias));
  const auto subnormal = hn::Mul(hn::ConvertTo(Tag<float>(), magnitude), splat(0x1p-24F));
  wide = hn::IfThenElse(hn::Lt(magnitude, splat(0x0400)), as<int32_t>(subnormal), wide);
  return as<float>(hn::Or(wide, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))));
}

// Leaves the f16 in the lower 16 bits of each lane.
HWY_INLINE Vector<int32_t> round_to_f16(Vector<float> value) {
  const auto magnitude = as<int32_t>(hn::Abs(value));
  const auto odd = hn::And(hn::ShiftRight<13>(magnitude), splat(1));
  auto bits = hn::ShiftRight<13>(hn::Add(hn::Add(magnitude, splat(0xFFF - (112 << 23))), odd));
  // The last place of 0.5 is worth 2^-24, so the addition rounds just as a subnormal f16 does.
  const auto half = splat(0.5F);
  const auto subnormal = hn::Sub(as<int32_t>(hn::Add(hn::Abs(value), half)), as<int32_t>(half));
  bits = hn::IfThenElse(hn::Lt(magnitude, splat(113 << 23)), subnormal, bits);
  bits = hn::IfThenElse(hn::Gt(bits, splat(0x7C00)), splat(0x7C00), bits);
  bits = hn::IfThenElse(hn::Gt(magnitude, splat(0x7F800000)), splat(0x7E00), bits);
  return hn::Or(bits, hn::And(hn::ShiftRight<16>(as<int32_t>(value)), splat(0x8000)));
}

HWY_INLINE Vector<uint16_t> narrow(F16 /*type*/, Vector<float> first, Vector<float> second) {
  return low_halves(round_to_f16(first), round_to_f16(second));
}

#endif

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
