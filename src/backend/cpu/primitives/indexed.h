// The loop that Gather and Scatter share.
#pragma once

#include <cstring>

#include "backend/cpu/encoder.h"

namespace foothill::cpu {

// The innermost one or two axes of a gather or a scatter. Each of its `count` indices picks a
// slice of `length` elements. All distances are in bytes.
struct IndexedLine {
  struct Side {
    std::byte* data;
    int64_t step;          // From one index to the next.
    int64_t jump;          // For each unit of an index's value. It is 0 on the dense side.
    int64_t element_step;  // Within a slice.
  };

  // Threads that share out the targets of a scatter take those that hash to their part.
  [[nodiscard]] bool owns(int64_t place) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return parts == 1 || ((place * kGoldenRatio) >> 32) * parts >> 32 == part;
  }

  Side to;
  Side from;
  const std::byte* index;
  int64_t index_step;
  bool has_wide_index;
  int64_t extent;
  int64_t count;
  int64_t length;
  uint64_t part = 0;
  uint64_t parts = 1;
};

// It takes the line by value, since the compiler must otherwise assume that any store changes it.
using LineKernel = void (*)(IndexedLine line);

// Calls move(to, from) with the first elements of each pair of slices.
template <class Move>
[[gnu::always_inline]] inline void for_each_index(const IndexedLine& line, const Move& move) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < line.count; ++i) {
    const std::byte* const entry = line.index + (i * line.index_step);
    int64_t place = line.has_wide_index ? *reinterpret_cast<const int64_t*>(entry)
                                        : *reinterpret_cast<const int32_t*>(entry);
    // The index has been checked, but a client with a race may have changed it since.
    if (static_cast<uint64_t>(place) >= static_cast<uint64_t>(line.extent)) [[unlikely]] {
      if (place >= 0 || place < -line.extent) continue;
      place += line.extent;
    }
    if (!line.owns(place)) continue;
    move(line.to.data + (i * line.to.step) + (place * line.to.jump),
         line.from.data + (i * line.from.step) + (place * line.from.jump));
  }
}

// The loop is over whole cache lines, so that the compiler uses vectors for raw bytes too.
template <int64_t kSize>
void repeat_element(std::byte* to, const std::byte* element, int64_t count) {
  constexpr int64_t kLine = 64;
  std::byte pattern[kLine];
  for (int64_t at = 0; at < kLine; at += kSize) std::memcpy(pattern + at, element, kSize);
  int64_t at = 0;
  for (; at + kLine <= count * kSize; at += kLine) std::memcpy(to + at, pattern, kLine);
  for (; at < count * kSize; at += kSize) std::memcpy(to + at, pattern, kSize);
}

// Sets each target element to combine(target, source).
template <class T, class Combination>
void combine_line(IndexedLine line) {
  constexpr int64_t kSize = sizeof(T);
  const auto move_one = [](std::byte* to, const std::byte* from) {
    T& target = *reinterpret_cast<T*>(to);
    target = Combination()(target, *reinterpret_cast<const T*>(from));
  };
  if (line.length == 1) {
    // In the usual cases these are constants, which leaves the loop little but its loads and store.
    const auto is_plain = [&](const IndexedLine::Side& dense, const IndexedLine::Side& picked) {
      return line.has_wide_index && line.index_step == sizeof(int64_t) && line.parts == 1 &&
             dense.step == kSize && dense.jump == 0 && picked.step == 0 && picked.jump == kSize;
    };
    const auto run_plain = [&](int64_t to_step, int64_t from_step) __attribute__((always_inline)) {
      // No prefetcher foresees indices that hop about a row. If they are many, they will touch most
      // of the next one too, which usually follows it.
      constexpr int64_t kPiece = 64;
      constexpr int64_t kLongestFetchedRow = 16 << 10;
      const bool fetches = line.extent <= std::min(2 * line.count, kLongestFetchedRow / kSize);
      const int64_t row_bytes = fetches ? line.extent * kSize : 0;
      uintptr_t next =
          reinterpret_cast<uintptr_t>((to_step == 0 ? line.to : line.from).data) + row_bytes;
      const uintptr_t end = next + row_bytes;
      const int64_t share = divide_up(row_bytes, divide_up(line.count, kPiece));
      for (int64_t at = 0; at < line.count; at += kPiece) {
        for (const uintptr_t stop = std::min<uintptr_t>(next + share, end); next < stop;
             next += kCacheLine) {
          __builtin_prefetch(std::bit_cast<const void*>(next));
        }
        for_each_index({{line.to.data + (at * to_step), to_step, kSize - to_step},
                        {line.from.data + (at * from_step), from_step, kSize - from_step},
                        line.index + (at * sizeof(int64_t)),
                        sizeof(int64_t),
                        true,
                        line.extent,
                        std::min(kPiece, line.count - at)},
                       move_one);
      }
    };
    if (is_plain(line.to, line.from)) return run_plain(kSize, 0);
    if (is_plain(line.from, line.to)) return run_plain(0, kSize);
    return for_each_index(line, move_one);
  }
  if constexpr (requires { Combination::kIsCopy; }) {
    if (line.to.element_step == kSize && line.from.element_step == 0) {
      return for_each_index(line, [&](std::byte* to, const std::byte* from) {
        repeat_element<kSize>(to, from, line.length);
      });
    }
  }
  const bool is_dense = line.to.element_step == kSize && line.from.element_step == kSize;
  for_each_index(line, [&](std::byte* to, const std::byte* from) {
    if (!is_dense) {
      for (int64_t i = 0; i < line.length; ++i) {
        move_one(to + (i * line.to.element_step), from + (i * line.from.element_step));
      }
    } else if constexpr (requires { Combination::kIsCopy; }) {
      std::memcpy(to, from, line.length * kSize);
    } else {
      for (int64_t i = 0; i < line.length; ++i) move_one(to + (i * kSize), from + (i * kSize));
    }
  });
}

LineKernel copying_kernel(DType dtype);

enum class Direction : uint8_t { gather, scatter };

// Runs the kernel on all lines. Where indices of a scatter meet, they do so in row-major order.
void move_indexed(const Machine& machine, Direction direction, const View& dense,
                  const Indexed& indexed, LineKernel kernel);

}  // namespace foothill::cpu
