// Compiles the inner loops of matrix products for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/registry.h"
#include "backend/cpu/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vector<float>;
constexpr int64_t kLanes = kVectorBytes / sizeof(float);
constexpr int64_t kPanelWidth = 2 * kLanes;
constexpr int64_t kVectorsInRun = kQuantisedRun / kLanes;
static_assert(kPanelWidth <= kWidestPanel && kQuantisedRun % (2 * kLanes) == 0);

// Weights come from main memory in runs that are too short for the hardware's prefetcher.
constexpr int64_t kBytesAhead = 3072;
constexpr int64_t kRunsAhead = 16;
// Runs that follow each other are read fastest as a few long streams, which need little help.
constexpr int64_t kStreams = 4;
constexpr int64_t kStreamAhead = 512;

constexpr bool is_quantised(Stored type) { return type >= Stored::s8; }

HWY_INLINE Floats load_floats(const float* from) { return hn::LoadU(Tag<float>(), from); }
HWY_INLINE void store_floats(Floats value, float* to) { hn::StoreU(value, Tag<float>(), to); }
HWY_INLINE Floats zeros() { return hn::Zero(Tag<float>()); }
HWY_INLINE float sum_of(Floats value) { return hn::GetLane(hn::SumOfLanes(Tag<float>(), value)); }

HWY_INLINE Vector<int32_t> load_bytes(const std::byte* from) {
  const hn::Rebind<int8_t, Tag<float>> bytes;
  return hn::PromoteTo(Tag<int32_t>(), hn::LoadU(bytes, reinterpret_cast<const int8_t*>(from)));
}

HWY_INLINE Floats low_nibbles(Vector<int32_t> bytes) {
#if HWY_TARGET <= HWY_AVX3
  // The permutation ignores the other bits, so this one instruction does the work of three.
  return {_mm512_permutexvar_ps(
      bytes.raw, _mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1))};
#else
  return hn::ConvertTo(Tag<float>(), hn::ShiftRight<28>(hn::ShiftLeft<28>(bytes)));
#endif
}

// Vector `index` of a run. Of s4, a pair of vectors has the even elements and then the odd ones.
template <Stored kType>
HWY_INLINE Floats load_vector(const std::byte* run, int64_t index) {
  if constexpr (kType == Stored::f32) {
    return load<float>(run + (index * kVectorBytes));
  } else if constexpr (kType == Stored::f16) {
    return load_widened(F16(), run + (index * kVectorBytes / 2));
  } else if constexpr (kType == Stored::bf16) {
    return load_widened(BF16(), run + (index * kVectorBytes / 2));
  } else if constexpr (kType == Stored::s8) {
    return hn::ConvertTo(Tag<float>(), load_bytes(run + (index * kLanes)));
  } else {
    const auto pairs = load_bytes(run + (index / 2 * kLanes));
    return index % 2 == 0 ? low_nibbles(pairs)
                          : hn::ConvertTo(Tag<float>(), hn::ShiftRight<4>(pairs));
  }
}

// The last, short vector of a run, padded with zeros.
template <Stored kType>
HWY_NOINLINE Floats load_rest(const void* from, int64_t count) {
  std::array<std::byte, kVectorBytes> padded{};
  std::memcpy(padded.data(), from, stored_bytes(kType, count));
  return load_vector<kType>(padded.data(), 0);
}

HWY_NOINLINE void store_rest(Floats value, float* to, int64_t count) {
  std::array<float, kLanes> all;
  store_floats(value, all.data());
  std::copy_n(all.begin(), count, to);
}

// Calls step(index) with each index below kCount as a constant.
template <int kCount, class Step>
HWY_INLINE void unrolled(const Step& step) {
#pragma GCC unroll 16
  for (int index = 0; index < kCount; ++index) step(index);
}

#define FOOTHILL_INLINED __attribute__((always_inline))

// Fetches the runs that come next, as one stream if they follow each other.
struct Lookahead {
  uintptr_t next;
  int64_t step;  // For each piece of a block. The blocks of several rows share out the stream.
};

// kRows rows of `a` with kRuns runs of `b`, from `run` on. Where there are fewer, the last repeats.
template <Stored kType, int kRows, int kRuns, bool kRunsAreStreams = false>
HWY_INLINE void dot_block(FloatRows<float> c, FloatRows<const float> a, int64_t rows,
                          const StoredRuns& b, int64_t run, Lookahead ahead) {
  // With one row it is cheaper to scale the sum of a quantised run than each of its vectors.
  constexpr bool kScalesSums = is_quantised(kType) && kRows == 1;
  const int64_t pieces = b.length / kQuantisedRun;
  const float* x[kRows];
  const std::byte* w[kRuns];
  const float* scales[kRuns];
  Floats sums[kRows][kRuns];
  unrolled<kRows>([&](int i) FOOTHILL_INLINED { x[i] = a[std::min<int64_t>(i, rows - 1)]; });
  unrolled<kRuns>([&](int j) FOOTHILL_INLINED {
    const int64_t own = std::min(run + j, b.count - 1);
    w[j] = b.first + (own * b.pitch);
    if constexpr (is_quantised(kType)) scales[j] = b.scales + (own * pieces);
    unrolled<kRows>([&](int i) FOOTHILL_INLINED { sums[i][j] = zeros(); });
  });
  constexpr int64_t kPieceBytes = stored_bytes(kType, kQuantisedRun);

  for (int64_t piece = 0; piece < pieces; ++piece, ahead.next += ahead.step) {
    if constexpr (kRunsAreStreams) {
      unrolled<kRuns * kPieceBytes / kCacheLine>([&](int line) FOOTHILL_INLINED {
        prefetch(reinterpret_cast<uintptr_t>(w[line % kRuns]) + (piece * kPieceBytes) +
                 (line / kRuns * kCacheLine) + kStreamAhead);
      });
    } else if constexpr (kRows == 1) {
      unrolled<divide_up(kRuns * kPieceBytes, kCacheLine)>(
          [&](int line) FOOTHILL_INLINED { prefetch(ahead.next + (line * kCacheLine)); });
    } else {
      for (int64_t at = 0; at < ahead.step; at += kCacheLine) {
        __builtin_prefetch(std::bit_cast<const void*>(ahead.next + at), 0, 2);
      }
    }
    unrolled<kRuns>([&](int j) FOOTHILL_INLINED {
      Floats part = zeros();
      unrolled<kVectorsInRun>([&](int v) FOOTHILL_INLINED {
        Floats weights = load_vector<kType>(w[j] + (piece * kPieceBytes), v);
        if constexpr (is_quantised(kType) && !kScalesSums)
          weights = hn::Mul(weights, splat(scales[j][piece]));
        unrolled<kRows>([&](int i) FOOTHILL_INLINED {
          const Floats values = load_floats(x[i] + (piece * kQuantisedRun) + (v * kLanes));
          if constexpr (kScalesSums) {
            part = v == 0 ? hn::Mul(weights, values) : hn::MulAdd(weights, values, part);
          } else {
            sums[i][j] = hn::MulAdd(weights, values, sums[i][j]);
          }
        });
      });
      if constexpr (kScalesSums) sums[0][j] = hn::MulAdd(part, splat(scales[j][piece]), sums[0][j]);
    });
  }

  float totals[kRows][kRuns];
  unrolled<kRows * kRuns>([&](int at) FOOTHILL_INLINED {
    totals[at / kRuns][at % kRuns] = sum_of(sums[at / kRuns][at % kRuns]);
  });
  for (int64_t i = 0; i < std::min<int64_t>(kRows, rows); ++i) {
    for (int64_t j = 0; j < std::min<int64_t>(kRuns, b.count - run); ++j)
      c[i][run + j] = totals[i][j];
  }
}

// What is left after the whole pieces.
template <Stored kType>
HWY_NOINLINE void add_dot_rest(FloatRows<float> c, FloatRows<const float> a, int64_t rows,
                               const StoredRuns& b) {
  for (int64_t k = b.length - (b.length % kQuantisedRun); k < b.length; k += kLanes) {
    const int64_t count = std::min(kLanes, b.length - k);
    for (int64_t i = 0; i < rows; ++i) {
      const Floats values = load_rest<Stored::f32>(a[i] + k, count);
      for (int64_t j = 0; j < b.count; ++j) {
        const std::byte* const from = b.first + (j * b.pitch) + stored_bytes(kType, k);
        const Floats weights =
            count == kLanes ? load_vector<kType>(from, 0) : load_rest<kType>(from, count);
        c[i][j] += sum_of(hn::Mul(values, weights));
      }
    }
  }
}

template <Stored kType, int kRows, int kRuns>
void dot_blocks(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b) {
  const int64_t step =
      divide_up(kRuns * stored_bytes(kType, kQuantisedRun), divide_up(rows, kRows));
  for (int64_t run = 0; run < b.count; run += kRuns) {
    uintptr_t next = reinterpret_cast<uintptr_t>(b.first) + (run * b.pitch) +
                     std::max(kBytesAhead, kRuns * b.pitch);
    for (int64_t row = 0; row < rows; row += kRows, next += step * (b.length / kQuantisedRun)) {
      dot_block<kType, kRows, kRuns>({c[row], c.pitch}, {a[row], a.pitch}, rows - row, b, run,
                                     {next, step});
    }
  }
}

// One run of each stream.
StoredRuns across_streams(const StoredRuns& runs, int64_t first) {
  const int64_t gap = divide_up(runs.count, kStreams);
  return {runs.first + (first * runs.pitch), gap * runs.pitch, divide_up(runs.count - first, gap),
          runs.length};
}

template <Stored kType>
void dot_streams(float* c, FloatRows<const float> a, const StoredRuns& b) {
  const int64_t gap = divide_up(b.count, kStreams);
  for (int64_t run = 0; run < gap; ++run) {
    const StoredRuns some = across_streams(b, run);
    std::array<float, kStreams> sums;
    dot_block<kType, 1, kStreams, true>({sums.data(), 0}, a, 1, some, 0, {});
    for (int64_t stream = 0; stream < some.count; ++stream) c[run + (stream * gap)] = sums[stream];
  }
}

template <Stored kType>
void dot(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b) {
  // They need 32 registers, and pay unless many of their rows would be padding.
  constexpr bool kHasLargeBlocks = kVectorBytes == 64 && !is_quantised(kType);
  if (rows == 1) {
    if constexpr (!is_quantised(kType)) {
      if (b.pitch == stored_bytes(kType, b.length)) {
        dot_streams<kType>(c.first, a, b);
        return add_dot_rest<kType>(c, a, rows, b);
      }
    }
    dot_blocks<kType, 1, 4>(c, a, 1, b);
  } else if (!kHasLargeBlocks || round_up(rows, 3) < std::min<int64_t>(round_up(rows, 4), 12)) {
    dot_blocks<kType, 3, 3>(c, a, rows, b);
  } else if constexpr (kHasLargeBlocks) {
    dot_blocks<kType, 4, 6>(c, a, rows, b);
  }
  if constexpr (!is_quantised(kType)) add_dot_rest<kType>(c, a, rows, b);
}

// kRows rows and kVectors vectors of columns. `load(k, v)` gives those of row k of the other
// factor.
template <int kRows, int kVectors, class Load, class Store>
HWY_INLINE void outer_products(FloatRows<const float> a, int64_t rows, int64_t depth,
                               const Load& load, const Store& store) {
  const float* x[kRows];
  Floats sums[kRows][kVectors];
  unrolled<kRows>([&](int i) FOOTHILL_INLINED {
    x[i] = a[std::min<int64_t>(i, rows - 1)];
    unrolled<kVectors>([&](int v) FOOTHILL_INLINED { sums[i][v] = zeros(); });
  });
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k) {
    Floats columns[kVectors];
    unrolled<kVectors>([&](int v) FOOTHILL_INLINED { columns[v] = load(k, v); });
    unrolled<kRows>([&](int i) FOOTHILL_INLINED {
      const Floats factor = splat(x[i][k]);
      unrolled<kVectors>(
          [&](int v) FOOTHILL_INLINED { sums[i][v] = hn::MulAdd(factor, columns[v], sums[i][v]); });
    });
  }
  unrolled<kRows * kVectors>([&](int at) FOOTHILL_INLINED {
    store(at / kVectors, at % kVectors, sums[at / kVectors][at % kVectors]);
  });
}

template <int kRows, int kPanels>
void tile_of(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const Panels& panels,
             int64_t depth, bool adds) {
  outer_products<kRows, 2 * kPanels>(
      a, rows, depth,
      [b = panels](int64_t k, int v) FOOTHILL_INLINED {
        return load_floats(b.first + (k * b.pitch) + (v / 2 * b.distance) + (v % 2 * kLanes));
      },
      [&](int i, int v, Floats sum) FOOTHILL_INLINED {
        if (i == kRows - 1 && rows < kRows) return;
        float* const to = c[i] + (v * kLanes);
        store_floats(adds ? hn::Add(load_floats(to), sum) : sum, to);
      });
}

// Each kernel serves its own number of rows, and one fewer.
template <int kPanels>
void tile(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const Panels& panels,
          int64_t depth, bool adds) {
  if (rows > 4) return tile_of<kTileRows, kPanels>(c, a, rows, panels, depth, adds);
  if (rows > 2) return tile_of<4, kPanels>(c, a, rows, panels, depth, adds);
  tile_of<2, kPanels>(c, a, rows, panels, depth, adds);
}

template <Stored kType, int kRows, int kVectors>
void combine_some(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b,
                  int64_t ahead, bool adds) {
  for (int64_t column = 0; column < b.length;) {
    const std::byte* const first = b.first + stored_bytes(kType, column);
    const bool is_whole = b.length - column >= kVectors * kLanes;
    const int64_t count = is_whole ? kVectors * kLanes : std::min(kLanes, b.length - column);
    for (int64_t row = 0; row < rows; row += kRows) {
      const FloatRows<const float> part{a[row], a.pitch};
      if (is_whole) {
        outer_products<kRows, kVectors>(
            part, rows - row, b.count,
            [&](int64_t k, int v) FOOTHILL_INLINED {
              const int64_t offset = stored_bytes(kType, v * kLanes);
              if (offset % kCacheLine == 0) {
                prefetch(reinterpret_cast<uintptr_t>(first) + (k * b.pitch) + ahead + offset);
              }
              return load_vector<kType>(first + (k * b.pitch), v);
            },
            [&](int i, int v, Floats sum) FOOTHILL_INLINED {
              if (row + i >= rows) return;
              float* const to = c[row + i] + column + (v * kLanes);
              store_floats(adds ? hn::Add(load_floats(to), sum) : sum, to);
            });
      } else {
        outer_products<kRows, 1>(
            part, rows - row, b.count,
            [&](int64_t k, int) FOOTHILL_INLINED {
              const std::byte* const from = first + (k * b.pitch);
              return count == kLanes ? load_vector<kType>(from, 0) : load_rest<kType>(from, count);
            },
            [&](int i, int, Floats sum) FOOTHILL_INLINED {
              if (row + i >= rows) return;
              float* const to = c[row + i] + column;
              store_rest(adds ? hn::Add(load_rest<Stored::f32>(to, count), sum) : sum, to, count);
            });
      }
    }
    column += count;
  }
}

// A few runs at a time from end to end, since walking down the columns defeats the prefetcher.
template <Stored kType>
void combine(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b) {
  const auto some = rows == 1 ? combine_some<kType, 1, 4> : combine_some<kType, 3, 2>;
  const int64_t step = b.pitch <= kBytesAhead / 4 ? 64 : 8;
  for (int64_t k = 0; k < b.count; k += step) {
    some(c, {a.first + k, a.pitch}, rows,
         {b.first + (k * b.pitch), b.pitch, std::min(step, b.count - k), b.length}, step * b.pitch,
         k != 0);
  }
}

template <Stored kType>
void combine_streams(float* c, const float* a, const StoredRuns& b) {
  const int64_t gap = divide_up(b.count, kStreams);
  for (int64_t k = 0; k < gap; ++k) {
    const StoredRuns some = across_streams(b, k);
    std::array<float, kStreams> factors;
    for (int64_t stream = 0; stream < some.count; ++stream) factors[stream] = a[k + (stream * gap)];
    combine_some<kType, 1, 4>({c, 0}, {factors.data(), 0}, 1, some, kStreamAhead, k != 0);
  }
}

template <Stored kType>
void widen(FloatRows<float> to, const StoredRuns& from) {
  const float* scale = from.scales;
  for (int64_t run = 0; run < from.count; ++run) {
    const std::byte* const first = from.first + (run * from.pitch);
    float* const row = to[run];
    // The rows of a panel are short and far apart.
    unrolled<divide_up(stored_bytes(kType, kPanelWidth), kCacheLine)>(
        [&](int line) FOOTHILL_INLINED {
          prefetch(reinterpret_cast<uintptr_t>(first) + (kRunsAhead * from.pitch) +
                   (line * kCacheLine));
        });
    int64_t at = 0;
    if constexpr (is_quantised(kType)) {
      for (; at < from.length; at += kQuantisedRun, ++scale) {
        unrolled<kVectorsInRun / 2>([&](int pair) FOOTHILL_INLINED {
          const auto scaled = [&](int v) FOOTHILL_INLINED {
            return hn::Mul(load_vector<kType>(first + stored_bytes(kType, at), (2 * pair) + v),
                           splat(*scale));
          };
          float* const place = row + at + (2 * pair * kLanes);
          if constexpr (kType == Stored::s4) {
            hn::StoreInterleaved2(scaled(0), scaled(1), Tag<float>(), place);
          } else {
            store_floats(scaled(0), place);
            store_floats(scaled(1), place + kLanes);
          }
        });
      }
    } else {
      for (; at + kLanes <= from.length; at += kLanes)
        store_floats(load_vector<kType>(first, at / kLanes), row + at);
      if (at == from.length) continue;
      if (at == 0) {
        store_rest(load_rest<kType>(first, from.length), row, from.length);
      } else {
        // The last vector overlaps the one before.
        at = from.length - kLanes;
        store_floats(load_vector<kType>(first + stored_bytes(kType, at), 0), row + at);
      }
    }
  }
}

void order_for_s4(float* to, const float* from, int64_t count) {
  for (int64_t at = 0; at < count; at += 2 * kLanes) {
    const Floats low = load_floats(from + at);
    const Floats high = load_floats(from + at + kLanes);
    store_floats(hn::ConcatEven(Tag<float>(), high, low), to + at);
    store_floats(hn::ConcatOdd(Tag<float>(), high, low), to + at + kLanes);
  }
}

using enum Stored;
constexpr GemmKernels kGemmKernels{
    .dot = {dot<f32>, dot<f16>, dot<bf16>, dot<s8>, dot<s4>},
    .combine = {combine<f32>, combine<f16>, combine<bf16>},
    .combine_streams = {combine_streams<f32>, combine_streams<f16>, combine_streams<bf16>},
    .widen = {widen<f32>, widen<f16>, widen<bf16>, widen<s8>, widen<s4>},
    .order_for_s4 = order_for_s4,
    .tile = tile<1>,
    .double_tile = kVectorBytes == 64 ? tile<2> : nullptr,
    .panel_width = kPanelWidth,
};

[[maybe_unused]] const bool kRegistered = register_for_target(HWY_TARGET, kGemmKernels);

}  // namespace
}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
