// How one vector's worth of memory becomes lanes of the working type, and back.
#if defined(FOOTHILL_SIMD_STORAGE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_STORAGE_INL_H_
#undef FOOTHILL_SIMD_STORAGE_INL_H_
#else
#define FOOTHILL_SIMD_STORAGE_INL_H_
#endif

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "backend/cpu/simd/half-inl.h"
#include "backend/cpu/simd/raw-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

using Bytes = Raw<uint8_t>;

// Without an instruction for f16, converting in the kernel would gain little and be long.
inline constexpr bool kConvertsInRegisters = kHasFusedMultiplyAdd;

// Halves the width of two vectors of truths, each kWidth bytes of ones or zeros.
template <size_t kWidth>
HWY_INLINE Bytes narrow_truths(Bytes first, Bytes second) {
  // A saturating pack keeps ones and zeros of any width, in half of ConcatEven's instructions.
#if HWY_TARGET == HWY_AVX2
  return Bytes(_mm256_permute4x64_epi64(_mm256_packs_epi16(__m256i(first), __m256i(second)), 0xD8));
#elif HWY_ARCH_X86_64 && HWY_TARGET != HWY_AVX3
  return Bytes(_mm_packs_epi16(__m128i(first), __m128i(second)));
#else
  using Narrow = hwy::UnsignedFromSize<kWidth / 2>;
  return Bytes(from_highway(hn::ConcatEven(Tag<Narrow>(), to_highway(Raw<Narrow>(second)),
                                           to_highway(Raw<Narrow>(first)))));
#endif
}

// A stored vector widens to kParts vectors of Working. `pack` takes the formula's value for each
// part and restores the order of the elements; a truth becomes an element of all ones.
template <class T>
struct Storage {
  using Working = T;
  static constexpr int kParts = 1;

  static HWY_INLINE Lanes<T> unpack(const std::byte* from, int /*part*/) {
    Lanes<T> lanes;
    std::memcpy(&lanes.raw, from, kVectorBytes);
    if constexpr (std::is_same_v<T, Bool>) lanes = at_most(lanes, 1);
    return lanes;
  }
  static HWY_INLINE Bytes pack(Lanes<T> values) { return Bytes(values.raw); }
  static HWY_INLINE Bytes pack(Truths<T> truths) { return Bytes(truths.raw); }
};

// The parts are the first and the second half.
template <>
struct Storage<F16> {
  using Working = float;
  static constexpr int kParts = 2;

  static HWY_INLINE Lanes<float> unpack(const std::byte* from, int part) {
    return {from_highway(load_widened(F16{}, from + (part * kVectorBytes / 2)))};
  }
  static HWY_INLINE Bytes pack(Lanes<float> first, Lanes<float> second) {
    return Bytes(from_highway(narrow(F16{}, to_highway(first.raw), to_highway(second.raw))));
  }
  static HWY_INLINE Bytes pack(Truths<float> first, Truths<float> second) {
    return narrow_truths<4>(Bytes(first.raw), Bytes(second.raw));
  }
};

// The parts are the even and the odd elements, which takes no shuffle.
template <>
struct Storage<BF16> {
  using Working = float;
  static constexpr int kParts = 2;

  static HWY_INLINE Lanes<float> unpack(const std::byte* from, int part) {
    const Raw<uint32_t> pairs = Storage<uint32_t>::unpack(from, 0).raw;
    return {Raw<float>(part == 0 ? pairs << 16 : pairs & 0xFFFF0000U)};
  }
  // Rounds both parts at once, in 16-bit lanes. A NaN from arithmetic or from a bf16 shows in the
  // upper half alone.
  static HWY_INLINE Bytes pack(Lanes<float> even, Lanes<float> odd) {
    const Halves kept = upper_halves(Raw<uint32_t>(even.raw), Raw<uint32_t>(odd.raw));
    const Halves dropped =
        pair_up<0, 1>(Halves(even.raw), Halves(Raw<uint32_t>(odd.raw) << 16), kEveryLane<int16_t>);
    // An odd last bit tips a tie over. The comparison is signed, so half is moved to zero.
    const Halves excess = (dropped | (kept & 1)) ^ INT16_MIN;
    const Halves rounds_up = (excess > 0) & ~((kept & 0x7FFF) > 0x7F80);
    return Bytes(Raw<uint16_t>(kept) - Raw<uint16_t>(rounds_up));
  }
  static HWY_INLINE Bytes pack(Truths<float> even, Truths<float> odd) {
    return Bytes(upper_halves(Raw<uint32_t>(even.raw), Raw<uint32_t>(odd.raw)));
  }

 private:
  using Halves = Raw<int16_t>;

  static HWY_INLINE Halves upper_halves(Raw<uint32_t> even, Raw<uint32_t> odd) {
    return pair_up<0, 1>(Halves(even >> 16), Halves(odd), kEveryLane<int16_t>);
  }
};

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
