// Copies between a strided row and a contiguous one. Gathers may read the gaps between elements;
// nothing writes them.
#if defined(FOOTHILL_SIMD_STRIDED_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_STRIDED_INL_H_
#undef FOOTHILL_SIMD_STRIDED_INL_H_
#else
#define FOOTHILL_SIMD_STRIDED_INL_H_
#endif

#include <cstring>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

// How far ahead a strided row is fetched. The processor's own prefetcher falls behind when it
// is given each operand only in short bursts.
inline constexpr int64_t kPrefetchBytes = 2048;

HWY_INLINE void prefetch_ahead(const std::byte* place) {
  prefetch(std::bit_cast<uintptr_t>(place) + kPrefetchBytes);
}

template <int64_t kSize>
HWY_INLINE void copy_each(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                          int64_t count) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + (i * to_step), from + (i * from_step), kSize);
  }
}

// These three need at least a vector's worth of bytes. The last vector overlaps the one before.

template <class T>
HWY_INLINE void repeat_element(std::byte* to, const std::byte* from, int64_t bytes) {
  const auto repeated = load_repeated<sizeof(T)>(from);
  const int64_t last = bytes - kVectorBytes;
  for (int64_t at = 0; at < last; at += kVectorBytes) store(repeated, to + at);
  store(repeated, to + last);
}

template <class T>
HWY_INLINE void gather_every_second(std::byte* to, const std::byte* from, int64_t bytes) {
  const int64_t last = bytes - kVectorBytes;
  for (int64_t at = 0; at < last; at += kVectorBytes) {
    const std::byte* pair = from + (2 * at);
    prefetch_ahead(pair);
    store(hn::ConcatEven(Tag<T>(), load<T>(pair + kVectorBytes), load<T>(pair)), to + at);
  }
  // One element earlier, since what follows the last element may not be readable.
  const std::byte* pair = from + (2 * last) - sizeof(T);
  prefetch_ahead(pair + sizeof(T));
  store(hn::ConcatOdd(Tag<T>(), load<T>(pair + kVectorBytes), load<T>(pair)), to + last);
}

// `from` is the last element in memory.
template <class T>
HWY_INLINE void gather_backwards(std::byte* to, const std::byte* from, int64_t bytes) {
  const auto move = [=](int64_t at) HWY_ATTR {
    store(hn::Reverse(Tag<T>(), load<T>(from + sizeof(T) - kVectorBytes - at)), to + at);
  };
  const int64_t last = bytes - kVectorBytes;
  for (int64_t at = 0; at < last; at += kVectorBytes) move(at);
  move(last);
}

template <int64_t kSize>
void gather(std::byte* to, const std::byte* from, int64_t step, int64_t count) {
  const int64_t bytes = count * kSize;
  if constexpr (kSize <= 8) {
    using T = hwy::UnsignedFromSize<kSize>;
    if (step == 0 && bytes >= kVectorBytes) return repeat_element<T>(to, from, bytes);
    if (step == 2 * kSize && bytes > kVectorBytes) return gather_every_second<T>(to, from, bytes);
    if constexpr (kSize > 1) {
      if (step == -kSize && bytes >= kVectorBytes) return gather_backwards<T>(to, from, bytes);
    }
  }
  copy_each<kSize>(to, kSize, from, step, count);
}

// Into every second element of a cache line. From contiguous ones, a load feeds several stores.
template <int64_t kSize, int64_t kFromStep>
HWY_INLINE void spread_line(std::byte* HWY_RESTRICT line, const std::byte* HWY_RESTRICT from) {
  if constexpr (kFromStep >= 8 || kFromStep != kSize) {
    copy_each<kSize>(line, 2 * kSize, from, kFromStep, kCacheLine / (2 * kSize));
  } else {
#pragma GCC unroll 4
    for (int64_t at = 0; at < kCacheLine / 2; at += 8) {
      uint64_t word = 0;
      std::memcpy(&word, from + at, 8);
#pragma GCC unroll 8
      for (int64_t byte = 0; byte < 8; byte += kSize) {
        const auto element = static_cast<hwy::UnsignedFromSize<kSize>>(word >> (8 * byte));
        std::memcpy(line + (2 * (at + byte)), &element, kSize);
      }
    }
  }
}

template <int64_t kSize, int64_t kFromStep>
HWY_INLINE void spread(std::byte* to, const std::byte* from, int64_t count,
                       const Addresses upcoming) {
  constexpr int64_t kStep = 2 * kSize;
  constexpr int64_t kPerLine = kCacheLine / kStep;
  int64_t done = 0;
  for (; done + kPerLine <= count; done += kPerLine) {
    for (const uintptr_t row : upcoming) {
      if (row != 0) prefetch(row + (done * kStep));
    }
    spread_line<kSize, kFromStep>(to + (done * kStep), from + (done * kFromStep));
  }
  copy_each<kSize>(to + (done * kStep), kStep, from + (done * kFromStep), kFromStep, count - done);
}

template <int64_t kSize>
void scatter(std::byte* to, const std::byte* from, int64_t step, int64_t count,
             const Addresses& upcoming) {
  if (step == 2 * kSize) return spread<kSize, kSize>(to, from, count, upcoming);
  copy_each<kSize>(to, step, from, kSize, count);
}

template <int64_t kSize>
void copy_every_second(std::byte* to, const std::byte* from, int64_t count,
                       const Addresses& upcoming) {
  spread<kSize, 2 * kSize>(to, from, count, upcoming);
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
