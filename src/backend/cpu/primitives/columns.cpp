#include "backend/cpu/primitives/columns.h"

#include <cmath>

#include "backend/cpu/primitives/rows.h"
#include "backend/cpu/simd/reductions.h"
#include "core/tensor/promotion.h"

namespace foothill::cpu {
namespace {

// These decide the order of additions, so they must not follow the thread count.
constexpr int64_t kStripWidth = 1024;  // A strip's totals stay in the first-level cache.
constexpr int64_t kBandHeight = 256;   // A band's totals are few beside its terms.

// The first of the last kept axes, as far as a step along them is shorter than one along a row.
int first_interleaved_axis(const View& input, int kept) {
  int64_t least_step = INT64_MAX;
  for (int axis = kept; axis < input.rank; ++axis) {
    if (input.shape[axis] > 1) least_step = std::min(least_step, input.strides[axis]);
  }
  const auto interleaves = [&](int axis) {
    return input.shape[axis] == 1 || (input.strides[axis] != 0 && input.strides[axis] < least_step);
  };
  int first = kept;
  while (first > 0 && interleaves(first - 1)) --first;
  return first;
}

// Some rows of a strip of one matrix.
struct ColumnBlock {
  ReductionKernels::Columns terms;
  int64_t first_row;
  // Of its first column, among all columns of all matrices, and of all bands after each other.
  int64_t place;
};

// A reduction's input as matrices, whose columns are to be reduced.
class ColumnMatrices {
 public:
  explicit ColumnMatrices(const Reduce& reduce)
      : input_(reduce.input),
        shape_(shape_of(input_)),
        kept_(input_.rank - reduce.axes),
        first_(first_interleaved_axis(input_, kept_)) {
    for (int axis = 0; axis < first_; ++axis) order_.push_back(axis);
    for (int axis = kept_; axis < input_.rank; ++axis) order_.push_back(axis);
    for (int axis = first_; axis < kept_; ++axis) order_.push_back(axis);
  }

  [[nodiscard]] bool are_wide_enough() const {
    constexpr int64_t kFewestColumns = 4;  // Fewer are transposed sooner than taken one by one.
    return input_.count != 0 && shape_.axes(first_, kept_).count() >= kFewestColumns;
  }
  [[nodiscard]] int64_t height() const { return shape_.axes(kept_, input_.rank).count(); }

  // Calls body(columns) for tiles of the results.
  template <class Body>
  void for_each_tile(CpuEncoder& run, const Body& body) const {
    constexpr int64_t kFewestRows = 8;  // In a tile that has to be copied.
    run.for_each_tile(shape_.axes(0, kept_), kFewestRows, body);
  }

  // Calls body(terms, first_row, bands) for some rows of these columns at a time. `terms` holds
  // contiguous matrices.
  template <class Body>
  void for_each_slab(CpuEncoder& run, const Tile& columns, const Body& body) const {
    const DType read_as = working_type(input_.dtype) == DType::f32 ? input_.dtype : DType::f32;
    const View part = columns.of(input_);
    const bool is_ready = part.dtype == read_as && permuted(part, order_).contiguous;
    const int64_t weight = columns.count() / (is_ready ? kBandHeight : 1);
    run.for_each_tile(shape_.axes(kept_, input_.rank), weight, [&](const Tile& rows) {
      body(run.dense(permuted(rows.of(part, kept_), order_), read_as), rows.first,
           divide_up(rows.count(), kBandHeight));
    });
  }

  // Calls body(block) for each block of a slab, on several threads.
  template <class Body>
  void for_each_block(CpuEncoder& run, const Tile& columns, const View& terms,
                      const Body& body) const {
    const int64_t results = columns.count();
    const int64_t width = columns.shape.axes(first_, kept_).count();
    const int64_t rows = terms.count / results;
    const int64_t bands = divide_up(rows, kBandHeight);
    const int64_t strips = divide_up(width, kStripWidth);
    RowJob job(run, terms, 0);
    job.count = results / width * bands * strips;
    job.share(terms.count);
    job.for_each([=, first = first_element(terms), dtype = terms.dtype](int, int64_t block) {
      const int64_t left = block % strips * kStripWidth;
      const int64_t band = block / strips % bands;
      const int64_t matrix = block / strips / bands;
      const int64_t top = band * kBandHeight;
      const int64_t corner = (((matrix * rows) + top) * width) + left;
      body(ColumnBlock{
          {first + (corner * size_of(dtype)), dtype, std::min(kStripWidth, width - left),
           std::min(kBandHeight, rows - top), width},
          top,
          (band * results) + (matrix * width) + left});
    });
  }

 private:
  const View& input_;
  Shape shape_;
  int kept_;
  int first_;
  Shape order_;  // Of the axes, which makes them matrices.
};

}  // namespace

bool try_column_sums(CpuEncoder& run, const Reduce& reduce) {
  const ColumnMatrices matrices(reduce);
  if (!matrices.are_wide_enough()) return false;
  const auto& kernels = kernels_for<ReductionKernels>(run.machine);
  matrices.for_each_tile(run, [&](const Tile& columns) {
    const int64_t count = columns.count();
    const std::span totals(run.scratch_of<double>(count), count);
    matrices.for_each_slab(run, columns, [&](const View& terms, int64_t first_row, int64_t bands) {
      const bool is_only_band = first_row == 0 && bands == 1;
      double* const sums = is_only_band ? totals.data() : run.scratch_of<double>(bands * count);
      matrices.for_each_block(run, columns, terms, [sums, &kernels](const ColumnBlock& block) {
        std::fill_n(sums + block.place, block.terms.count, 0.0);
        kernels.add_to_totals(sums + block.place, block.terms);
      });
      if (is_only_band) return;
      if (first_row == 0) std::ranges::fill(totals, 0);
      for (int64_t band = 0; band < bands; ++band) {
        for (int64_t i = 0; i < count; ++i) totals[i] += sums[(band * count) + i];
      }
    });
    if (reduce.kind == Reduction::mean) {
      for (double& total : totals) total /= static_cast<double>(matrices.height());
    }
    run.copy(columns.of(*reduce.out), dense_view(totals.data(), DType::f64, columns.shape));
  });
  return true;
}

bool try_column_extremes(CpuEncoder& run, const Reduce& reduce) {
  const ColumnMatrices matrices(reduce);
  if (!matrices.are_wide_enough() || matrices.height() > INT32_MAX) return false;
  const auto& kernels = kernels_for<ReductionKernels>(run.machine);
  const bool greatest = reduce.kind == Reduction::max;
  matrices.for_each_tile(run, [&](const Tile& columns) {
    const int64_t count = columns.count();
    const auto room_for = [&](int64_t bands) {
      return ReductionKernels::Extremes{
          run.scratch_of<float>(bands * count),
          reduce.positions ? run.scratch_of<int32_t>(bands * count) : nullptr};
    };
    const ReductionKernels::Extremes best = room_for(1);
    matrices.for_each_slab(run, columns, [&](const View& terms, int64_t first_row, int64_t bands) {
      const bool is_only_band = first_row == 0 && bands == 1;
      const ReductionKernels::Extremes found = is_only_band ? best : room_for(bands);
      matrices.for_each_block(run, columns, terms, [=, &kernels](const ColumnBlock& block) {
        int32_t* const rows = found.rows == nullptr ? nullptr : found.rows + block.place;
        kernels.find_extremes({found.values + block.place, rows}, block.terms,
                              static_cast<int32_t>(first_row + block.first_row), greatest);
      });
      for (int64_t band = 0; band < bands && !is_only_band; ++band) {
        for (int64_t i = 0, at = band * count; i < count; ++i, ++at) {
          const float value = found.values[at];
          const bool is_first = first_row == 0 && band == 0;
          if (!is_first && (std::isnan(best.values[i]) ||
                            (greatest ? value <= best.values[i] : value >= best.values[i]))) {
            continue;
          }
          best.values[i] = value;
          if (best.rows != nullptr) best.rows[i] = found.rows[at];
        }
      }
    });
    if (reduce.out) {
      run.copy(columns.of(*reduce.out), dense_view(best.values, DType::f32, columns.shape));
    }
    if (reduce.positions) {
      run.copy(columns.of(*reduce.positions), dense_view(best.rows, DType::s32, columns.shape));
    }
  });
  return true;
}

}  // namespace foothill::cpu
