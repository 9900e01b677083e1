#include "backend/cpu/primitives/reduce.h"

#include <cmath>
#include <numeric>

#include "backend/cpu/primitives/columns.h"
#include "backend/cpu/simd/reductions.h"
#include "backend/cpu/simd/rows.h"
#include "core/tensor/promotion.h"

namespace foothill::cpu {
namespace {

DType term_type(const Reduce& reduce) {
  return reduce.dtype == DType::none ? reduce.input.dtype : reduce.dtype;
}

ReducedRows rows_of(const Reduce& reduce) { return {reduce.input, reduce.axes, reduce.dtype}; }

double row_length(const Reduce& reduce) {
  const int rank = reduce.input.rank;
  return static_cast<double>(shape_of(reduce.input).axes(rank - reduce.axes, rank).count());
}

// ---- Sums and products. Integers are unsigned here, so that they wrap.

// Its error grows with the logarithm of the count.
template <class T>
T pairwise_sum(const T* values, int64_t count) {
  constexpr int64_t kShort = 16;
  if (count > kShort) {
    const int64_t half = count / 2;
    return pairwise_sum(values, half) + pairwise_sum(values + half, count - half);
  }
  return std::accumulate(values, values + count, T{});
}

template <class T>
void sum_rows(CpuEncoder& run, const Reduce& reduce) {
  const auto& kernels = kernels_for<RowKernels>(run.machine);
  const auto sum = [&](const T* values, int64_t count, int64_t) {
    if constexpr (std::is_same_v<T, float>) {
      constexpr int64_t kFewestForVectors = 24;
      return count < kFewestForVectors ? std::accumulate(values, values + count, 0.0)
                                       : kernels.sum(values, count);
    } else if constexpr (std::is_same_v<T, F16>) {
      return kernels.sum_of_f16(values, count);
    } else if constexpr (std::is_same_v<T, BF16>) {
      return kernels.sum_of_bf16(values, count);
    } else if constexpr (std::is_same_v<T, bool>) {
      const auto* const bytes = reinterpret_cast<const uint8_t*>(values);
      return count - std::count(bytes, bytes + count, 0);
    } else {
      return pairwise_sum(values, count);
    }
  };
  const auto conclude = [averages = reduce.kind == Reduction::mean,
                         length = row_length(reduce)]<class Total>(Total total) {
    if constexpr (ComplexElement<Total>) {
      if (averages) total = {total.real / length, total.imag / length};
    } else if constexpr (std::is_floating_point_v<Total>) {
      if (averages) total /= length;
    }
    return total;
  };
  reduce_rows<T>(run, *reduce.out, rows_of(reduce), sum, std::plus(), conclude);
}

void run_sum(CpuEncoder& run, const Reduce& reduce) {
  const DType terms = term_type(reduce);
  if (terms == DType::boolean) return sum_rows<bool>(run, reduce);
  const DType working = accumulation_type(terms);
  if (working == DType::f64) return sum_rows<double>(run, reduce);
  if (working == DType::s64) return sum_rows<uint64_t>(run, reduce);
  if (working == DType::c128) return sum_rows<Complex<double>>(run, reduce);
  const bool rounds_terms = terms != reduce.input.dtype && terms != DType::f32;
  if (rounds_terms) return sum_rows<float>(run, reduce);
  if (try_column_sums(run, reduce)) return;
  // Long rows of 16 bits are widened in registers.
  constexpr double kLongRow = 256;
  const DType stored = row_length(reduce) < kLongRow ? DType::f32 : reduce.input.dtype;
  const Reduce as_stored{reduce.kind, reduce.out, reduce.input, reduce.axes};
  if (stored == DType::f16) return sum_rows<F16>(run, as_stored);
  if (stored == DType::bf16) return sum_rows<BF16>(run, as_stored);
  sum_rows<float>(run, reduce);
}

template <class T>
void multiply_rows(CpuEncoder& run, const Reduce& reduce) {
  const auto multiply = [](const T* values, int64_t count, int64_t) {
    return std::reduce(values, values + count, T{1}, std::multiplies());
  };
  reduce_rows<T>(run, *reduce.out, rows_of(reduce), multiply, std::multiplies(),
                 [](T product) { return product; });
}

void run_product(CpuEncoder& run, const Reduce& reduce) {
  const DType working = widest_type(term_type(reduce));
  if (working == DType::f64) return multiply_rows<double>(run, reduce);
  if (working == DType::s64) return multiply_rows<uint64_t>(run, reduce);
  multiply_rows<Complex<double>>(run, reduce);
}

// ---- Extremes

// The C library's searches are vectorised, and take any byte but 0 as true.
void quantify_rows(CpuEncoder& run, const Reduce& reduce) {
  static constexpr std::array<std::byte, kRowPiece> kFalsehoods{};
  const bool needs_all = reduce.kind == Reduction::min;
  const auto test = [needs_all](const bool* values, int64_t count, int64_t) {
    if (count == 0) return needs_all;
    return needs_all ? std::memchr(values, 0, count) == nullptr
                     : std::memcmp(values, kFalsehoods.data(), count) != 0;
  };
  const auto merge = [needs_all](bool a, bool b) { return needs_all ? a && b : a || b; };
  reduce_rows<bool>(run, *reduce.out, rows_of(reduce), test, merge,
                    [](bool holds) { return holds; });
}

template <class T>
void find_extremes(CpuEncoder& run, const Reduce& reduce) {
  struct Candidate {
    T value;
    int64_t position;
  };
  const bool greatest = reduce.kind == Reduction::max;
  const auto merge = [greatest](Candidate earlier, Candidate later) {
    const bool holds = greatest ? later.value <= earlier.value : later.value >= earlier.value;
    return holds || std::isnan(earlier.value) ? earlier : later;
  };
  const auto& kernels = kernels_for<ReductionKernels>(run.machine);
  const auto find = [&](const T* row, int64_t count, int64_t first) {
    if constexpr (std::is_same_v<T, float>) {
      if (count >= ReductionKernels::kShortestSearch) {
        const int64_t at = kernels.first_extreme(row, count, greatest);
        return Candidate{row[at], first + at};
      }
    }
    Candidate best{row[0], first};
    for (int64_t i = 1; i < count; ++i) best = merge(best, {row[i], first + i});
    return best;
  };
  std::optional<RowResults<T>> values;
  std::optional<RowResults<int64_t>> positions;
  if (reduce.out) values.emplace(run, *reduce.out);
  if (reduce.positions) positions.emplace(run, *reduce.positions);
  summarise_rows<T>(run, rows_of(reduce), find, merge, [&](int64_t row, Candidate best) {
    if (values) values->set(row, best.value);
    if (positions) positions->set(row, best.position);
  });
}

void run_extreme(CpuEncoder& run, const Reduce& reduce) {
  const DType terms = term_type(reduce);
  if (terms == DType::boolean && !reduce.positions) return quantify_rows(run, reduce);
  const DType working = accumulation_type(terms);
  if (working == DType::f32) {
    if (terms != reduce.input.dtype || !try_column_extremes(run, reduce)) {
      find_extremes<float>(run, reduce);
    }
    return;
  }
  if (working == DType::f64) return find_extremes<double>(run, reduce);
  find_extremes<int64_t>(run, reduce);
}

// ---- Moments

void run_norm(CpuEncoder& run, const Reduce& reduce) {
  const auto root = [](double sum) { return std::sqrt(sum); };
  if (term_type(reduce) == DType::f64) {
    const auto& kernels = kernels_for<ReductionKernels>(run.machine);
    const auto square = [&](const double* values, int64_t count, int64_t) {
      return kernels.deviations(values, count, 0).sum_of_squares;
    };
    return reduce_rows<double>(run, *reduce.out, rows_of(reduce), square, std::plus(), root);
  }
  const auto& kernels = kernels_for<RowKernels>(run.machine);
  const auto square = [&](const float* values, int64_t count, int64_t) {
    return kernels.sum_of_squares(values, count, 0);
  };
  reduce_rows<float>(run, *reduce.out, rows_of(reduce), square, std::plus(), root);
}

struct Moments {
  double count;
  double mean;
  double squares;  // The sum of the squared distances from the mean.
};

// This is the pairwise update of Chan, Golub and LeVeque.
Moments merge_moments(Moments a, Moments b) {
  const double count = a.count + b.count;
  const double gap = b.mean - a.mean;
  const double share = b.count / count;
  const double mean = std::isfinite(gap) ? a.mean + (gap * share) : a.mean + b.mean;
  return {count, mean, a.squares + b.squares + (gap * gap * a.count * share)};
}

void run_variance(CpuEncoder& run, const Reduce& reduce) {
  const auto& kernels = kernels_for<ReductionKernels>(run.machine);
  const auto measure = [&](const double* values, int64_t count, int64_t) {
    // Measuring from an element makes the variance of a constant row exactly 0.
    const double origin = count > 0 && std::isfinite(values[0]) ? values[0] : 0;
    const auto terms = static_cast<double>(count);
    const double mean = origin + (kernels.deviations(values, count, origin).sum / terms);
    return Moments{terms, mean, kernels.deviations(values, count, mean).sum_of_squares};
  };
  const RowResults<double> results(run, *reduce.out);
  std::optional<RowResults<double>> means;
  if (reduce.means) means.emplace(run, *reduce.means);
  const auto deliver = [&](int64_t row, Moments moments) {
    const double variance = moments.squares / std::max(moments.count - reduce.correction, 0.0);
    results.set(row, reduce.kind == Reduction::deviation ? std::sqrt(variance) : variance);
    if (means) means->set(row, moments.mean);
  };
  summarise_rows<double>(run, rows_of(reduce), measure, merge_moments, deliver);
}

}  // namespace

void CpuEncoder::reduce(const Reduce& reduce) {
  switch (reduce.kind) {
    case Reduction::sum:
    case Reduction::mean:
      return run_sum(*this, reduce);
    case Reduction::product:
      return run_product(*this, reduce);
    case Reduction::min:
    case Reduction::max:
      return run_extreme(*this, reduce);
    case Reduction::norm:
      return run_norm(*this, reduce);
    case Reduction::variance:
    case Reduction::deviation:
      return run_variance(*this, reduce);
  }
}

}  // namespace foothill::cpu
