// Conversion of contiguous elements, for every pair of dtypes.
#if defined(FOOTHILL_SIMD_CONVERT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_CONVERT_INL_H_
#undef FOOTHILL_SIMD_CONVERT_INL_H_
#else
#define FOOTHILL_SIMD_CONVERT_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/simd/half-inl.h"
#include "backend/cpu/simd/raw-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

inline constexpr int64_t kFloatsPerVector = kVectorBytes / 4;

// The compiler vectorises this loop for the target.
template <class To, class From, To (*kConvert)(From) = cast<To, From>>
HWY_INLINE void convert_each(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                             int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    reinterpret_cast<To*>(to)[i] = kConvert(reinterpret_cast<const From*>(from)[i]);
  }
}

template <HalfElement Half>
HWY_NOINLINE void widen_row(std::byte* to, const std::byte* from, int64_t count) {
  int64_t i = 0;
  for (; i + kFloatsPerVector <= count; i += kFloatsPerVector) {
    store(load_widened(Half{}, from + (2 * i)), to + (4 * i));
  }
  convert_each<float, Half>(to + (4 * i), from + (2 * i), count - i);
}

template <HalfElement Half>
HWY_NOINLINE void narrow_row(std::byte* to, const std::byte* from, int64_t count) {
  int64_t i = 0;
  for (; i + (2 * kFloatsPerVector) <= count; i += 2 * kFloatsPerVector) {
    const std::byte* floats = from + (4 * i);
    store(narrow(Half{}, load<float>(floats), load<float>(floats + kVectorBytes)), to + (2 * i));
  }
  convert_each<Half, float>(to + (2 * i), from + (4 * i), count - i);
}

// The compiler does not vectorise round_to_odd, which mixes lanes of two sizes. Dropping the bits
// that a float lacks, into a sticky last bit, gives the same unless the float is subnormal.
HWY_INLINE void round_doubles_to_odd(std::byte* to, const std::byte* from, int64_t count) {
  constexpr uint64_t kDropped = (uint64_t{1} << 29) - 1;
  const auto shortened = [](Lanes<double> value) HWY_ATTR {
    const auto bits = reinterpret<uint64_t>(value);
    return reinterpret<double>((bits | ((bits & kDropped) + kDropped)) & ~kDropped).raw;
  };
  const auto is_tiny = [](Lanes<double> value)
                           HWY_ATTR { return abs(value) < 0x1p-126 && value != 0; };
  int64_t i = 0;
  for (; i + kFloatsPerVector <= count; i += kFloatsPerVector) {
    const Lanes<double> first{from_highway(load<double>(from + (8 * i)))};
    const Lanes<double> second{from_highway(load<double>(from + (8 * i) + kVectorBytes))};
    if (any(is_tiny(first) || is_tiny(second))) break;
    store(to_highway(raw_narrow(shortened(first), shortened(second))), to + (4 * i));
  }
  convert_each<float, double, round_to_odd<double>>(to + (4 * i), from + (8 * i), count - i);
}

template <class To, class From>
void convert_row(std::byte* to, const std::byte* from, int64_t count);

// Goes through a little buffer of Via, so that each leg is a loop that vectorises.
template <class To, class Via, class From>
HWY_INLINE void convert_via(std::byte* to, const std::byte* from, int64_t count) {
  constexpr int64_t kChunk = 256;
  alignas(kLargestVector) Via buffer[kChunk];
  auto* const middle = reinterpret_cast<std::byte*>(buffer);
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    const std::byte* const source = from + (done * sizeof(From));
    if constexpr (HalfElement<To> && std::is_same_v<From, double>) {
      round_doubles_to_odd(middle, source, length);
    } else if constexpr (HalfElement<To> && !HalfElement<From>) {
      convert_each<float, From, round_to_odd<From>>(middle, source, length);
    } else {
      convert_row<Via, From>(middle, source, length);
    }
    convert_row<To, Via>(to + (done * sizeof(To)), middle, length);
  }
}

template <class To, class From>
HWY_NOINLINE void convert_row(std::byte* to, const std::byte* from, int64_t count) {
  constexpr bool kHasHalf =
      (HalfElement<From> || HalfElement<To>) && !ComplexElement<From> && !std::is_same_v<To, Bool>;
  if constexpr (ComplexElement<From> && ComplexElement<To>) {
    convert_row<typename To::Part, typename From::Part>(to, from, 2 * count);
  } else if constexpr (ComplexElement<To>) {
    using Part = typename To::Part;
    if constexpr (!std::is_same_v<Part, From> && (HalfElement<Part> || HalfElement<From>)) {
      convert_via<To, Part, From>(to, from, count);
    } else if constexpr (std::is_same_v<Part, From> && sizeof(Part) < 8) {
      // As one integer for each number, this is a loop that the compiler vectorises.
      convert_each<hwy::UnsignedFromSize<sizeof(To)>, hwy::UnsignedFromSize<sizeof(Part)>>(to, from,
                                                                                           count);
    } else {
      convert_each<To, From>(to, from, count);
    }
  } else if constexpr (HalfElement<From> && std::is_same_v<To, float>) {
    widen_row<From>(to, from, count);
  } else if constexpr (HalfElement<To> && std::is_same_v<From, float>) {
    narrow_row<To>(to, from, count);
  } else if constexpr (kHasHalf) {
    convert_via<To, float, From>(to, from, count);
  } else {
    convert_each<To, From>(to, from, count);
  }
}

template <DType kFrom, DType kTo>
constexpr CopyKernels::Convert converter() {
  if constexpr (kFrom != kTo) {
    return &convert_row<Element<kTo>, Element<kFrom>>;
  } else {
    return nullptr;
  }
}

template <size_t kFrom, size_t... kTo>
constexpr auto converters_from(std::index_sequence<kTo...> /*types*/) {
  return std::array{converter<dtype_at(kFrom), dtype_at(kTo)>()...};
}

template <size_t... kFrom>
constexpr auto all_converters(std::index_sequence<kFrom...> types) {
  return std::array{converters_from<kFrom>(types)...};
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
