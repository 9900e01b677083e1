// How one vector's worth of memory becomes lanes of the working type, and back.
#if defined(FOOTHILL_SIMD_STORAGE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_STORAGE_INL_H_
#undef FOOTHILL_SIMD_STORAGE_INL_H_
#else
#define FOOTHILL_SIMD_STORAGE_INL_H_
#endif

#include "backend/cpu/simd/half-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

using Bytes = Vector<uint8_t>;

// A lane of all ones for true.
template <class T>
HWY_INLINE auto raw_bits(Truths<T> truths) {
  return hn::VecFromMask(Tag<typename LaneOf<T>::Type>(), truths.raw);
}

// A stored vector widens to kParts vectors of Working. `pack` takes the formula's value for each
// part and restores the order of the elements; a truth becomes an element of all ones.
template <class T>
struct Storage {
  using Working = T;
  static constexpr int kParts = 1;

  static HWY_INLINE Lanes<T> unpack(const std::byte* from, int /*part*/) {
    const auto raw = load<typename Lanes<T>::Lane>(from);
    if constexpr (std::is_same_v<T, Bool>) {
      return {hn::Min(raw, splat<uint8_t>(1))};
    } else {
      return {raw};
    }
  }
  static HWY_INLINE Bytes pack(Lanes<T> values) { return as<uint8_t>(values.raw); }
  static HWY_INLINE Bytes pack(Truths<T> truths) { return as<uint8_t>(raw_bits(truths)); }
};

// The parts are the first and the second half.
template <class W>
struct F16Storage {
  using Working = W;
  static constexpr int kParts = 2;

  static HWY_INLINE Lanes<W> unpack(const std::byte* from, int part) {
    return {load_widened(F16{}, from + (part * kVectorBytes / 2))};
  }
  static HWY_INLINE Bytes pack(Lanes<W> first, Lanes<W> second) {
    return as<uint8_t>(narrow(F16{}, first.raw, second.raw));
  }
  static HWY_INLINE Bytes pack(Truths<W> first, Truths<W> second) {
    return as<uint8_t>(low_halves(raw_bits(first), raw_bits(second)));
  }
};
template <>
struct Storage<F16> : F16Storage<float> {};
template <>
struct Storage<Complex<F16>> : F16Storage<Complex<float>> {};

// The parts are the even and the odd elements, which takes no shuffle.
template <>
struct Storage<BF16> {
  using Working = float;
  static constexpr int kParts = 2;

  static HWY_INLINE Lanes<float> unpack(const std::byte* from, int part) {
    const auto pairs = load<uint32_t>(from);
    return {as<float>(part == 0 ? hn::ShiftLeft<16>(pairs) : hn::And(pairs, splat(0xFFFF0000U)))};
  }
  // Rounds both parts at once, in 16-bit lanes. Arithmetic gives only quiet NaNs, which show in
  // the upper half alone.
  static HWY_INLINE Bytes pack(Lanes<float> even, Lanes<float> odd) {
    const auto kept = upper_halves(even.raw, odd.raw);
    const auto dropped =
        hn::OddEven(as<int16_t>(hn::ShiftLeft<16>(as<uint32_t>(odd.raw))), as<int16_t>(even.raw));
    // An odd last bit tips a tie over. The comparison is signed, so half is moved to zero.
    const auto excess =
        hn::Xor(hn::Or(dropped, hn::And(kept, splat<int16_t>(1))), splat<int16_t>(INT16_MIN));
    const auto is_nan = hn::Gt(hn::And(kept, splat<int16_t>(0x7FFF)), splat<int16_t>(0x7F80));
    const auto rounds_up = hn::AndNot(is_nan, hn::Gt(excess, splat<int16_t>(0)));
    return as<uint8_t>(hn::Sub(kept, hn::VecFromMask(Tag<int16_t>(), rounds_up)));
  }
  static HWY_INLINE Bytes pack(Truths<float> even, Truths<float> odd) {
    return as<uint8_t>(upper_halves(raw_bits(even), raw_bits(odd)));
  }

 private:
  static HWY_INLINE Vector<int16_t> upper_halves(Vector<float> even, Vector<float> odd) {
    return hn::OddEven(as<int16_t>(odd), as<int16_t>(hn::ShiftRight<16>(as<uint32_t>(even))));
  }
};

// Halves the width of two vectors of truths, each kWidth bytes of ones or zeros.
template <size_t kWidth>
HWY_INLINE Bytes narrow_truths(Bytes first, Bytes second) {
#if HWY_TARGET == HWY_AVX2
  // A saturating pack keeps ones and zeros of any width, in half of ConcatEven's instructions.
  return Bytes{_mm256_permute4x64_epi64(_mm256_packs_epi16(first.raw, second.raw), 0xD8)};
#else
  using Narrow = hwy::UnsignedFromSize<kWidth / 2>;
  return as<uint8_t>(hn::ConcatEven(Tag<Narrow>(), as<Narrow>(second), as<Narrow>(first)));
#endif
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
