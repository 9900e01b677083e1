// Many small products, for which blocking and sharing out a matrix would cost more than the
// arithmetic does.
#include "backend/cpu/gemm/gemm.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {
namespace {

// The most floats in the second operand, and the most columns that it may have.
constexpr int64_t kSmallOperand = 4096;
constexpr int64_t kSmallWidth = 256;

void multiply_one_small(const Gemm& product, const GemmKernels& kernels, int64_t batch) {
  alignas(kCacheLine) std::array<float, kSmallOperand> packed;
  alignas(kCacheLine) std::array<float, kTileRows * kSmallWidth> sums;
  const int64_t width = kernels.panel_width;
  const int64_t depth = product.depth;
  const Lines& stored = product.operand.values;
  const bool has_whole_panels = product.columns % width == 0;
  const bool is_panel_already =
      has_whole_panels && stored.type == Stored::f32 && stored.line_stride == 1;
  FloatRows<const float> panel{packed.data(), width};
  if (is_panel_already) {
    const int64_t distance = distance_to(product.b, product.batch_axes(), batch);
    panel = {reinterpret_cast<const float*>(stored.address(0, 0)) + distance, stored.depth_stride};
  } else {
    const OperandReader second = product.second_operand(batch);
    for (int64_t column = 0; column < product.columns; column += width) {
      second.pack(&packed[column * depth], {column, std::min(column + width, product.columns)},
                  {0, depth});
    }
  }
  const int64_t panel_step = is_panel_already ? 1 : depth;  // For each column.
  const bool is_direct = has_whole_panels && product.has_float_rows();
  const FloatRows<const float> first = product.rows_of_first(batch, 0, 0);
  const FloatRows<float> results =
      is_direct ? product.results_from(batch, 0, 0) : FloatRows<float>{sums.data(), kSmallWidth};
  for (int64_t row = 0; row < product.rows; row += kTileRows) {
    const Range strip{row, std::min(row + kTileRows, product.rows)};
    for (int64_t column = 0; column < product.columns; column += width) {
      kernels.tile({results[is_direct ? row : 0] + column, results.pitch},
                   {first[row], first.pitch}, strip.size(),
                   {panel.first + (column * panel_step), panel.pitch}, depth, false);
    }
    if (!is_direct) product.store(batch, strip, {0, product.columns}, results);
  }
}

}  // namespace

bool try_multiply_small(const Gemm& product) {
  constexpr int64_t kMostRows = 256;  // With more, threads should share a matrix.
  const auto& kernels = kernels_for<GemmKernels>(product.machine);
  const int64_t columns = round_up(product.columns, kernels.panel_width);
  if (product.operand.scales || product.rows > kMostRows || columns > kSmallWidth ||
      columns * product.depth > kSmallOperand) {
    return false;
  }
  parallel_for(product.machine.threads, product.useful_parts(product.batches), product.batches,
               [product, &kernels](int, int64_t begin, int64_t end) {
                 for (int64_t batch = begin; batch < end; ++batch) {
                   multiply_one_small(product, kernels, batch);
                 }
               });
  return true;
}

}  // namespace foothill::cpu
