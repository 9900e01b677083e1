// What formula/lanes.inc needs of a CPU. A lane is part of one of the compiler's own vectors,
// which have C++'s operators for every type and compile several times faster than Highway's.
// Highway supplies the instructions that have no operator.
#if defined(FOOTHILL_SIMD_RAW_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_RAW_INL_H_
#undef FOOTHILL_SIMD_RAW_INL_H_
#else
#define FOOTHILL_SIMD_RAW_INL_H_
#endif

#include <cmath>
#include <utility>

#include "backend/cpu/simd/libmvec-inl.h"
#include "backend/cpu/simd/vector-inl.h"

#undef FOOTHILL_FORMULA
#define FOOTHILL_FORMULA HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

#include "formula/types.inc"

template <class L, size_t kBytes = kVectorBytes>
struct RawOf {
  using Type [[gnu::vector_size(kBytes)]] = L;
};

// A complex number takes two lanes, as it does in memory.
template <class T>
using Raw = typename RawOf<Lane<T>>::Type;

// Signed overflow is undefined in vectors too.
template <class T>
using Wrapping = Raw<std::conditional_t<std::is_integral_v<T>, UnsignedLike<T>, T>>;

// A lane of all ones for true.
template <class Signed>
using Mask = decltype(Raw<Signed>() < Raw<Signed>());

template <class R>
using LaneOfRaw = std::remove_cvref_t<decltype(std::declval<R>()[0])>;

template <class L>
inline constexpr std::make_index_sequence<kVectorBytes / sizeof(L)> kEveryLane;

inline constexpr bool kHasFusedMultiplyAdd = HWY_NATIVE_FMA != 0 || HWY_ARCH_ARM_A64 != 0;

template <class R>
HWY_INLINE Vector<LaneOfRaw<R>> to_highway(R raw) {
  return __builtin_bit_cast(Vector<LaneOfRaw<R>>, raw);
}

template <class V>
HWY_INLINE Raw<hn::TFromV<V>> from_highway(V vector) {
  return __builtin_bit_cast(Raw<hn::TFromV<V>>, vector);
}

template <class To, class R>
HWY_INLINE Raw<To> raw_reinterpret(R raw) {
  return Raw<To>(raw);
}

template <class To, class R>
HWY_INLINE Raw<To> raw_convert(R raw) {
  return __builtin_convertvector(raw, Raw<To>);
}

template <class M>
HWY_INLINE M raw_not(M mask) {
  return ~mask;
}

template <class M>
HWY_INLINE bool raw_any(M mask) {
  return !hn::AllFalse(Tag<uint8_t>(), hn::MaskFromVec(to_highway(Raw<uint8_t>(mask))));
}

// ---- Complex numbers. A part stands in both lanes of its number.

// Lane 2k comes from lane 2k + kEven of `a`, and lane 2k + 1 from lane 2k + kOdd of `b`.
template <size_t kEven, size_t kOdd, class R, size_t... kLane>
HWY_INLINE R pair_up(R a, R b, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(
      a, b, (kLane % 2 == 0 ? kLane + kEven : sizeof...(kLane) + kLane - 1 + kOdd)...);
}

template <class P>
HWY_INLINE Raw<P> raw_real(Raw<P> z) {
  return pair_up<0, 0>(z, z, kEveryLane<P>);
}
template <class P>
HWY_INLINE Raw<P> raw_imag(Raw<P> z) {
  return pair_up<1, 1>(z, z, kEveryLane<P>);
}
template <class P>
HWY_INLINE Raw<P> raw_complex(Raw<P> real, Raw<P> imag) {
  return pair_up<0, 1>(real, imag, kEveryLane<P>);
}
template <class P>
HWY_INLINE Raw<P> raw_complex_product(Raw<P> a, Raw<P> b) {
  const Raw<P> imag = raw_imag<P>(a);
  return (raw_real<P>(a) * b) + (raw_complex<P>(-imag, imag) * pair_up<1, 0>(b, b, kEveryLane<P>));
}

// Subtracting zero spreads a number over the lanes, and unlike adding it keeps a negative zero.
template <class T>
HWY_INLINE Raw<T> raw_constant(T value) {
  if constexpr (ComplexElement<T>) {
    return raw_complex<Lane<T>>(value.real - Raw<T>(), value.imag - Raw<T>());
  } else {
    return cast<Lane<T>>(value) - Raw<T>();
  }
}

template <class T>
struct Elements {
  T at[kVectorBytes / sizeof(T)];
};

template <auto kFunction, class T, class Result, class... Parameters, class... Raws>
HWY_NOINLINE Raw<T> raw_each_lane(Result (* /*signature*/)(Parameters...), Raws... arguments) {
  Elements<T> results;
  for (size_t i = 0; i < kVectorBytes / sizeof(T); ++i) {
    results.at[i] =
        cast<T>(kFunction(cast<Parameters>(__builtin_bit_cast(Elements<T>, arguments).at[i])...));
  }
  return __builtin_bit_cast(Raw<T>, results);
}

// ---- A vector of floats is two of doubles.

template <int kHalf, size_t... kLane>
HWY_INLINE auto half_of(Raw<float> raw, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(raw, raw, ((kHalf * sizeof...(kLane)) + kLane)...);
}

template <int kHalf>
HWY_INLINE Raw<double> raw_widen(Raw<float> raw) {
  const auto half = half_of<kHalf>(raw, kEveryLane<double>);
#if HWY_TARGET == HWY_AVX2
  return _mm256_cvtps_pd(half);  // GCC 12 would convert it in quarters.
#elif HWY_TARGET == HWY_AVX3
  return _mm512_maskz_cvtps_pd(0xFF, half);
#else
  return __builtin_convertvector(half, Raw<double>);
#endif
}

template <size_t... kLane>
HWY_INLINE Raw<float> joined(Raw<double> first, Raw<double> second,
                             std::index_sequence<kLane...> /*lanes*/) {
  using Half = RawOf<float, kVectorBytes / 2>::Type;
  return __builtin_shufflevector(__builtin_convertvector(first, Half),
                                 __builtin_convertvector(second, Half), kLane...);
}

HWY_INLINE Raw<float> raw_narrow(Raw<double> first, Raw<double> second) {
  return joined(first, second, kEveryLane<float>);
}

// ---- Floating instructions

template <class R>
HWY_INLINE R raw_fused(R a, R b, R c) {
  if constexpr (kHasFusedMultiplyAdd) {
    return from_highway(hn::MulAdd(to_highway(a), to_highway(b), to_highway(c)));
  } else if constexpr (std::is_same_v<LaneOfRaw<R>, float>) {
    return raw_narrow((raw_widen<0>(a) * raw_widen<0>(b)) + raw_widen<0>(c),
                      (raw_widen<1>(a) * raw_widen<1>(b)) + raw_widen<1>(c));
  } else {
    return (a * b) + c;
  }
}

template <class R>
HWY_INLINE R raw_sqrt(R a) {
  return from_highway(hn::Sqrt(to_highway(a)));
}

// value * 2^power for a whole power, with one rounding. Only AVX-512 has the instruction.
#undef FOOTHILL_HAS_SCALE
#if HWY_TARGET == HWY_AVX3
#define FOOTHILL_HAS_SCALE
HWY_INLINE Raw<float> raw_scale(Raw<float> value, Raw<float> power) {
  return _mm512_maskz_scalef_ps(0xFFFF, value, power);
}
HWY_INLINE Raw<double> raw_scale(Raw<double> value, Raw<double> power) {
  return _mm512_maskz_scalef_pd(0xFF, value, power);
}
#endif

// Of one number. Threads cannot share lgamma, which leaves a sign in a global variable.
HWY_INLINE double library_lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

#if HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128)

template <class R>
HWY_INLINE R raw_round(R a) {
  return from_highway(hn::Round(to_highway(a)));
}
template <class R>
HWY_INLINE R raw_floor(R a) {
  return from_highway(hn::Floor(to_highway(a)));
}
template <class R>
HWY_INLINE R raw_trunc(R a) {
  return from_highway(hn::Trunc(to_highway(a)));
}

#else

template <class R>
HWY_INLINE R with_sign_of(R sign, R magnitude) {
  using Bits = Raw<UnsignedLike<LaneOfRaw<R>>>;
  return R((Bits(magnitude) & ~Bits(-R())) | (Bits(sign) & Bits(-R())));
}

// From this size on there are no fractions, so adding it rounds.
template <class R>
HWY_INLINE R raw_round(R a) {
  constexpr LaneOfRaw<R> kWhole = sizeof(LaneOfRaw<R>) == 4 ? 0x1p23 : 0x1p52;
  const R size = with_sign_of(R(), a);
  return size < kWhole ? with_sign_of(a, (size + kWhole) - kWhole) : a;
}
template <class R>
HWY_INLINE R raw_floor(R a) {
  const R nearest = raw_round(a);
  return nearest > a ? nearest - 1 : nearest;
}
template <class R>
HWY_INLINE R raw_trunc(R a) {
  return with_sign_of(a, raw_floor(with_sign_of(R(), a)));
}

#endif

#include "formula/lanes.inc"
// After the lanes.
#include "formula/vocabulary.inc"

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
