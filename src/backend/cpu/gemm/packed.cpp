#include "backend/cpu/gemm/gemm.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {
namespace {

// Packed panels share the second-level cache with the rows that pass by them. Processors that have
// the registers for a double tile also have twice that cache.
constexpr int64_t kPackedFloats = 56 << 10;
constexpr int64_t kFewestBalancedRows = 40 * kTileRows;
constexpr int64_t kFewestColumns = 64;

// One of several shares of the strip that follows `strip`, into the second-level cache.
void prefetch_share(FloatRows<const float> strip, int64_t depth, int64_t share, int64_t shares) {
  constexpr int64_t kInLine = kCacheLine / sizeof(float);
  for (int64_t row = kTileRows; row < 2 * kTileRows; ++row) {
    const uintptr_t first =
        reinterpret_cast<uintptr_t>(strip.first) + (row * strip.pitch * sizeof(float));
    for (int64_t k = share * kInLine; k < depth; k += shares * kInLine) {
      __builtin_prefetch(std::bit_cast<const void*>(first + (k * sizeof(float))), 0, 2);
    }
  }
}

class PackedGemm {
 public:
  PackedGemm(CpuEncoder& run, const Gemm& product)
      : product_(product),
        width_(kernels_for<GemmKernels>(product.machine).panel_width),
        tile_panels_(kernels_for<GemmKernels>(product.machine).double_tile != nullptr ? 2 : 1),
        block_depth_(
            round_up(divide_up(product.depth, divide_up(product.depth, OperandReader::kMostDepth)),
                     kQuantisedRun)),
        panels_(divide_up(product.columns, width_)),
        block_panels_(std::min(
            {panels_, tile_panels_ * (kPackedFloats / (block_depth_ * width_)), int64_t{32}})),
        block_rows_(rows_in_block()),
        row_blocks_(divide_up(product.rows, block_rows_)),
        parts_(product.useful_parts(items())),
        sums_size_((block_depth_ < product.depth ? block_rows_ : kTileRows) * block_panels_ *
                   width_),
        part_size_(round_up(sums_size_ + (block_panels_ * width_ * block_depth_), kCacheLine)),
        scratch_(run.scratch_of<float>(parts_ * part_size_)) {}

  void run() const {
    parallel_as_free(
        product_.machine.threads, parts_, items(),
        [this](int64_t item) { return panels_to_take(item); },
        [this](int part, int64_t item, int64_t end) {
          const int64_t column = item % panels_ * width_;
          const int64_t row = item / panels_ % row_blocks_ * block_rows_;
          run_block(scratch_ + (part * part_size_), item / panels_ / row_blocks_,
                    {row, std::min(row + block_rows_, product_.rows)},
                    {column, std::min(column + ((end - item) * width_), product_.columns)});
        });
  }

 private:
  [[nodiscard]] int64_t items() const { return product_.batches * row_blocks_ * panels_; }

  // Even blocks, which shrink towards the end. A narrow one reads all rows for little work.
  [[nodiscard]] int64_t panels_to_take(int64_t item) const {
    const int64_t left = panels_ - (item % panels_);
    const int64_t share = parts_ == 1 ? left : (items() - item) / (2 * int64_t{parts_});
    const int64_t most = std::min(block_panels_, std::max(share, kFewestColumns / width_));
    return std::min(left, round_up(divide_up(left, divide_up(left, most)), tile_panels_));
  }

  // Threads share out the columns if there are enough, since each block of rows packs them again.
  [[nodiscard]] int64_t rows_in_block() const {
    const int64_t threads = product_.machine.threads;
    const int64_t pieces = product_.batches * divide_up(product_.columns, kFewestColumns);
    const int64_t for_all = divide_up(threads, pieces);
    const int64_t for_balance = std::min(threads == 1 ? 1 : divide_up(4 * threads, pieces),
                                         product_.rows / kFewestBalancedRows);
    const int64_t blocks =
        std::max({divide_up(product_.rows, kMostBlockRows), for_all, for_balance});
    return round_up(divide_up(product_.rows, blocks), kTileRows);
  }

  void run_block(float* scratch, int64_t batch, Range rows, Range columns) const {
    const OperandReader second = product_.second_operand(batch);
    const int64_t pitch = block_panels_ * width_;
    const int64_t panels = divide_up(columns.size(), width_);
    float* const packed = scratch + sums_size_;
    const bool is_direct = product_.has_float_rows() && columns.size() % width_ == 0;
    for (int64_t k = 0; k < product_.depth; k += block_depth_) {
      const Range depths{k, std::min(k + block_depth_, product_.depth)};
      for (int64_t column = 0; column < columns.size(); column += width_) {
        const int64_t line = columns.begin + column;
        second.pack(packed + (column * depths.size()), {line, std::min(line + width_, columns.end)},
                    depths);
      }
      for (int64_t row = rows.begin; row < rows.end; row += kTileRows) {
        const Range strip{row, std::min(row + kTileRows, rows.end)};
        const FloatRows<const float> first = product_.rows_of_first(batch, row, k);
        const FloatRows<float> sums =
            is_direct
                ? product_.results_from(batch, row, columns.begin)
                : FloatRows<float>{
                      scratch + (block_depth_ < product_.depth ? (row - rows.begin) * pitch : 0),
                      pitch};
        multiply_strip(second.kernels, sums, first, strip.size(), packed, panels, depths);
        if (!is_direct && depths.end == product_.depth) product_.store(batch, strip, columns, sums);
      }
    }
  }

  void multiply_strip(const GemmKernels& kernels, FloatRows<float> sums,
                      FloatRows<const float> first, int64_t rows, const float* packed,
                      int64_t panels, Range depths) const {
    const int64_t step = tile_panels_;
    for (int64_t panel = 0; panel < panels; panel += step) {
      if (rows == kTileRows) {
        prefetch_share(first, depths.size(), panel / step, divide_up(panels, step));
      }
      const auto tile = step == 2 && panel + 1 < panels ? kernels.double_tile : kernels.tile;
      tile({sums.first + (panel * width_), sums.pitch}, first, rows,
           {packed + (panel * width_ * depths.size()), width_, width_ * depths.size()},
           depths.size(), depths.begin != 0);
    }
  }

  const Gemm& product_;
  const int64_t width_;
  const int64_t tile_panels_;
  const int64_t block_depth_;
  const int64_t panels_;
  const int64_t block_panels_;
  const int64_t block_rows_;
  const int64_t row_blocks_;
  const int parts_;
  const int64_t sums_size_;  // This and the next count floats.
  const int64_t part_size_;
  float* const scratch_;
};

}  // namespace

void multiply_packed(CpuEncoder& run, const Gemm& product) { PackedGemm(run, product).run(); }

}  // namespace foothill::cpu
