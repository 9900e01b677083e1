// The CPU's lane type: what a formula computes with. It gives every working type the same
// operations, and fills the gaps that Highway 1.0.3 has.
#if defined(FOOTHILL_SIMD_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_LANES_INL_H_
#undef FOOTHILL_SIMD_LANES_INL_H_
#else
#define FOOTHILL_SIMD_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "core/element.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;

inline constexpr int64_t kVectorBytes = hn::MaxLanes(Tag<uint8_t>());

template <class T, class V>
HWY_INLINE Vector<T> as(V vector) {
  return hn::BitCast(Tag<T>(), vector);
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE Vector<T> load(const std::byte* from) {
  return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(from));
}

template <class V>
HWY_INLINE void store(V vector, std::byte* to) {
  hn::StoreU(vector, hn::DFromV<V>(), reinterpret_cast<hn::TFromV<V>*>(to));
}

// A number, because the address may lie past the end of an operand.
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(std::bit_cast<const void*>(address));
}

// One element of any size, in every place of a vector.
template <size_t kSize>
HWY_INLINE Vector<uint8_t> load_repeated(const std::byte* from) {
  if constexpr (kSize == 16) {
    return hn::LoadDup128(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(from));
  } else {
    hwy::UnsignedFromSize<kSize> element = 0;
    std::memcpy(&element, from, kSize);
    return as<uint8_t>(splat(element));
  }
}

// A bool lane holds 0 or 1. Complex numbers take two lanes each, as they do in memory.
template <class T>
struct LaneOf {
  using Type = T;
};
template <>
struct LaneOf<Bool> {
  using Type = uint8_t;
};
template <class Part>
struct LaneOf<Complex<Part>> {
  using Type = Part;
};

template <class T>
struct Lanes {
  using Lane = typename LaneOf<T>::Type;

  static HWY_INLINE Lanes all(T value) {
    if constexpr (ComplexElement<T>) {
      return {hn::OddEven(splat(value.imag), splat(value.real))};
    } else {
      return {splat(cast<Lane>(value))};
    }
  }

  template <class Number>
  static HWY_INLINE Lanes constant(Number value) {
    return all(cast<T>(value));
  }

  Vector<Lane> raw;
};

// The result of a comparison.
template <class T>
struct Truths {
  hn::Mask<Tag<typename LaneOf<T>::Type>> raw;
};

// ---- Arithmetic. Integers wrap. For bool, the result is whether the integer one is non-zero.

template <class T>
HWY_INLINE Lanes<T> operator+(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {hn::Or(a.raw, b.raw)};
  } else {
    return {hn::Add(a.raw, b.raw)};
  }
}

template <class T>
HWY_INLINE Lanes<T> operator-(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {hn::Xor(a.raw, b.raw)};
  } else {
    return {hn::Sub(a.raw, b.raw)};
  }
}

template <class V>
HWY_INLINE V swap_parts(V complex) {
  return hn::Reverse2(hn::DFromV<V>(), complex);
}

template <class T>
HWY_INLINE Lanes<T> operator*(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {hn::And(a.raw, b.raw)};
  } else if constexpr (ComplexElement<T>) {
    const auto imag = hn::DupOdd(a.raw);
    const auto crossed = hn::Mul(hn::OddEven(imag, hn::Neg(imag)), swap_parts(b.raw));
    return {hn::Add(hn::Mul(hn::DupEven(a.raw), b.raw), crossed)};
  } else if constexpr (sizeof(T) == 1) {
    // The low byte of a 16-bit product depends only on the low bytes of its factors.
    const auto x = as<uint16_t>(a.raw);
    const auto y = as<uint16_t>(b.raw);
    const auto high_byte = splat<uint16_t>(0xFF00);
    const auto odd = hn::Mul(hn::ShiftRight<8>(x), hn::And(y, high_byte));
    return {as<T>(hn::Or(hn::AndNot(high_byte, hn::Mul(x, y)), odd))};
  } else {
    return {hn::Mul(a.raw, b.raw)};
  }
}

template <std::floating_point T>
HWY_INLINE Lanes<T> operator/(Lanes<T> a, Lanes<T> b) {
  return {hn::Div(a.raw, b.raw)};
}

// Truncates, and never traps: x / 0 is 0 and MIN / -1 wraps to MIN.
template <std::signed_integral T>
HWY_INLINE Lanes<T> operator/(Lanes<T> a, Lanes<T> b) {
  constexpr size_t kCount = kVectorBytes / sizeof(T);
  HWY_ALIGN T x[kCount];
  HWY_ALIGN T y[kCount];
  hn::Store(a.raw, Tag<T>(), x);
  hn::Store(b.raw, Tag<T>(), y);
  for (size_t i = 0; i < kCount; ++i) {
    const auto negated = static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(x[i]));
    x[i] = y[i] == -1 ? negated : static_cast<T>(y[i] == 0 ? 0 : x[i] / y[i]);
  }
  return {hn::Load(Tag<T>(), x)};
}

// ---- Comparisons. Each is false if either side is NaN.

template <class T>
HWY_INLINE Truths<T> operator==(Lanes<T> a, Lanes<T> b) {
  if constexpr (ComplexElement<T>) {
    const auto parts = hn::VecFromMask(Tag<typename T::Part>(), hn::Eq(a.raw, b.raw));
    return {hn::MaskFromVec(hn::And(parts, swap_parts(parts)))};
  } else {
    return {hn::Eq(a.raw, b.raw)};
  }
}

template <class T>
HWY_INLINE Truths<T> operator<=(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_floating_point_v<T>) {
    return {hn::Le(a.raw, b.raw)};
  } else {
    return {hn::Not(hn::Gt(a.raw, b.raw))};
  }
}

template <class T>
HWY_INLINE Lanes<T> select(Truths<T> condition, Lanes<T> yes, Lanes<T> no) {
  return {hn::IfThenElse(condition.raw, yes.raw, no.raw)};
}

// ---- a * b + c and c - a * b, rounded once where the processor has a fused multiply-add.

template <std::floating_point T>
HWY_INLINE Lanes<T> mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return {hn::MulAdd(a.raw, b.raw, c.raw)};
}

template <std::floating_point T>
HWY_INLINE Lanes<T> neg_mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return {hn::NegMulAdd(a.raw, b.raw, c.raw)};
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
