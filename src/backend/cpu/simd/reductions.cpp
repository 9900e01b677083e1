// Compiles the loops of reductions.h for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/reductions.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "backend/cpu/simd/greatest-inl.h"
#include "backend/cpu/simd/half-inl.h"
#include "backend/cpu/simd/raw-inl.h"
#include "backend/cpu/simd/reductions.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kFloatLanes = kVectorBytes / sizeof(float);
constexpr int64_t kDoubleLanes = kVectorBytes / sizeof(double);
// Of results in flight, so that an instruction need not wait for the last.
constexpr int64_t kChains = 4;

// A vector, or a single number.
template <class Values, class T>
HWY_INLINE Values read(const T* from) {
  Values values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

HWY_INLINE void add_to(double* totals, Raw<double> terms) {
  terms += read<Raw<double>>(totals);
  std::memcpy(totals, &terms, sizeof terms);
}

// A vector of floats, or a single one.
template <class Values, class T>
HWY_INLINE Values read_widened(const T* x) {
  if constexpr (std::is_same_v<T, float>) {
    return read<Values>(x);
  } else if constexpr (std::is_same_v<Values, float>) {
    return widen(*x);
  } else {
    return from_highway(load_widened(T{}, reinterpret_cast<const std::byte*>(x)));
  }
}

template <int64_t kRows, class Values, class T>
HWY_INLINE Values sum_down(const T* x, int64_t pitch) {
  if constexpr (kRows > 1) {
    constexpr int64_t kHalf = kRows / 2;
    return sum_down<kHalf, Values>(x, pitch) + sum_down<kHalf, Values>(x + (kHalf * pitch), pitch);
  } else {
    return read_widened<Values>(x);
  }
}

template <int64_t kRows, class T>
HWY_INLINE void add_block(double* totals, const T* x, int64_t count, int64_t pitch) {
  int64_t at = 0;
  for (; at + kFloatLanes <= count; at += kFloatLanes) {
    const Raw<float> sums = sum_down<kRows, Raw<float>>(x + at, pitch);
    add_to(totals + at, raw_widen<0>(sums));
    add_to(totals + at + kDoubleLanes, raw_widen<1>(sums));
  }
  for (; at < count; ++at) totals[at] += sum_down<kRows, float>(x + at, pitch);
}

using Columns = ReductionKernels::Columns;
using Extremes = ReductionKernels::Extremes;
constexpr int64_t kRowsAtOnce = 8;

template <class T>
void add_rows(double* totals, const Columns columns) {
  const auto* const x = reinterpret_cast<const T*>(columns.first);
  const int64_t pitch = columns.pitch;
  int64_t row = 0;
  for (; row + kRowsAtOnce <= columns.rows; row += kRowsAtOnce) {
    add_block<kRowsAtOnce>(totals, x + (row * pitch), columns.count, pitch);
  }
  for (; row < columns.rows; ++row) add_block<1>(totals, x + (row * pitch), columns.count, pitch);
}

void add_to_totals(double* totals, const Columns& x) {
  if (x.dtype == DType::f16) return add_rows<F16>(totals, x);
  if (x.dtype == DType::bf16) return add_rows<BF16>(totals, x);
  add_rows<float>(totals, x);
}

// Takes some rows into the extremes of a vector's worth of columns, or of a single one. The first
// row of all has nothing to be compared with.
template <class Values, class Rows, bool kGreatest, class T>
HWY_INLINE void update_extremes(Extremes found, int64_t at, const T* x, int64_t pitch, int64_t rows,
                                int32_t first_row, bool begins) {
  Values best = begins ? read_widened<Values>(x + at) : read<Values>(found.values + at);
  Rows where = begins || found.rows == nullptr ? Rows{} + first_row : read<Rows>(found.rows + at);
  for (int32_t row = 0; row < rows; ++row) {
    const auto values = read_widened<Values>(x + (row * pitch) + at);
    // NOLINTNEXTLINE(*-redundant-expression): only a NaN differs from itself.
    const auto holds = (kGreatest ? values <= best : values >= best) | (best != best);
    best = holds ? best : values;
    where = holds ? where : Rows{} + (first_row + row);
  }
  std::memcpy(found.values + at, &best, sizeof best);
  if (found.rows != nullptr) std::memcpy(found.rows + at, &where, sizeof where);
}

template <class T, bool kGreatest>
void extremes_of(Extremes found, const Columns columns, int32_t first_row) {
  for (int32_t row = 0; row < columns.rows; row += kRowsAtOnce) {
    const T* const x = reinterpret_cast<const T*>(columns.first) + (row * columns.pitch);
    const int64_t rows = std::min(kRowsAtOnce, columns.rows - row);
    int64_t at = 0;
    for (; at + kFloatLanes <= columns.count; at += kFloatLanes) {
      update_extremes<Raw<float>, Raw<int32_t>, kGreatest>(found, at, x, columns.pitch, rows,
                                                           first_row + row, row == 0);
    }
    for (; at < columns.count; ++at) {
      update_extremes<float, int32_t, kGreatest>(found, at, x, columns.pitch, rows, first_row + row,
                                                 row == 0);
    }
  }
}

void find_extremes(Extremes found, const Columns& x, int32_t first_row, bool greatest) {
  const auto find = [&]<class T>(T /*type*/) {
    (greatest ? extremes_of<T, true> : extremes_of<T, false>)(found, x, first_row);
  };
  if (x.dtype == DType::f16) return find(F16{});
  if (x.dtype == DType::bf16) return find(BF16{});
  find(0.0F);
}

// Both passes let the last vector overlap the one before it, so neither has a tail.
int64_t first_extreme(const float* x, int64_t count, bool greatest) {
  const Tag<float> tag;
  const int64_t last = count - kFloatLanes;
  const Vector<float> sign = splat(greatest ? 0.0F : -0.0F);
  Vector<float> best[kChains];
  for (Vector<float>& chain : best) chain = hn::Xor(hn::LoadU(tag, x), sign);
  auto nans = hn::FirstN(tag, 0);
  for (int64_t at = 0; at < count; at += kChains * kFloatLanes) {
#pragma GCC unroll 4
    for (int64_t chain = 0; chain < kChains; ++chain) {
      const Vector<float> values = hn::LoadU(tag, x + std::min(at + (chain * kFloatLanes), last));
      nans = hn::Or(nans, hn::IsNaN(values));
      best[chain] = hn::Max(best[chain], hn::Xor(values, sign));
    }
  }
  if (!hn::AllFalse(tag, nans)) {
    int64_t at = 0;
    while (at + 1 < count && !std::isnan(x[at])) ++at;
    return at;
  }
  const Vector<float> lanes = hn::Max(hn::Max(best[0], best[1]), hn::Max(best[2], best[3]));
  const Vector<float> wanted = hn::Xor(splat(greatest_lane(lanes)), sign);
  int64_t at = 0;
  while (at < last && hn::AllFalse(tag, hn::Eq(hn::LoadU(tag, x + at), wanted))) at += kFloatLanes;
  at = std::min(at, last);
  // A client that writes to the row meanwhile must not send the position out of it.
  return at + std::max<int64_t>(hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, x + at), wanted)), 0);
}

HWY_INLINE double total_of(const Raw<double> (&chains)[kChains]) {
  const Raw<double> lanes = (chains[0] + chains[1]) + (chains[2] + chains[3]);
  return hn::GetLane(hn::SumOfLanes(Tag<double>(), to_highway(lanes)));
}

ReductionKernels::Deviations deviations(const double* x, int64_t count, double centre) {
  constexpr int64_t kRound = kChains * kDoubleLanes;
  Raw<double> sums[kChains]{};
  Raw<double> squares[kChains]{};
  int64_t at = 0;
  for (; at + kRound <= count; at += kRound) {
#pragma GCC unroll 4
    for (int64_t chain = 0; chain < kChains; ++chain) {
      const Raw<double> deviation = read<Raw<double>>(x + at + (chain * kDoubleLanes)) - centre;
      sums[chain] += deviation;
      squares[chain] += deviation * deviation;
    }
  }
  ReductionKernels::Deviations result{total_of(sums), total_of(squares)};
  for (; at < count; ++at) {
    const double deviation = x[at] - centre;
    result.sum += deviation;
    result.sum_of_squares += deviation * deviation;
  }
  return result;
}

// Both differences are free of a sign bit just for a value in the range.
bool are_within(const int64_t* x, int64_t count, uint64_t low, uint64_t last) {
  uint64_t signs = last - low;
  for (int64_t at = 0; at < count; ++at) signs |= (x[at] - low) | (last - x[at]);
  return static_cast<int64_t>(signs) >= 0;
}

constexpr ReductionKernels kReductionKernels{
    .add_to_totals = add_to_totals,
    .find_extremes = find_extremes,
    .first_extreme = first_extreme,
    .deviations = deviations,
    .are_within = are_within,
};

[[maybe_unused]] const bool kRegistered = register_for_target(HWY_TARGET, kReductionKernels);

}  // namespace
}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
