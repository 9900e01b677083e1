// The vectorised loops that only reductions need.
#pragma once

#include <cstdint>

#include "backend/cpu/simd/registry.h"

namespace foothill::cpu {

struct ReductionKernels {
  static constexpr int64_t kShortestSearch = kLargestVector / sizeof(float);

  // Of x - centre.
  struct Deviations {
    double sum;
    double sum_of_squares;
  };

  // A matrix of f16, bf16 or f32. The pitch counts elements.
  struct Columns {
    const std::byte* first;
    DType dtype;
    int64_t count;
    int64_t rows;
    int64_t pitch;
  };

  struct Extremes {
    float* values;
    int32_t* rows;  // Null if they are not wanted.
  };

  // Adds each column to its total. A few rows at a time are summed as floats.
  void (*add_to_totals)(double* totals, const Columns& x);
  // The first NaN of each column, or else its first greatest or least value. Rows count from
  // `first_row`.
  void (*find_extremes)(Extremes found, const Columns& x, int32_t first_row, bool greatest);
  // Where the first NaN is, or else the first greatest or least of at least kShortestSearch values.
  int64_t (*first_extreme)(const float* x, int64_t count, bool greatest);
  Deviations (*deviations)(const double* x, int64_t count, double centre);
  // It is true only if all values lie in [low, last]. It may be false if that range is over 2^63.
  bool (*are_within)(const int64_t* x, int64_t count, uint64_t low, uint64_t last);
};

}  // namespace foothill::cpu
