#include "backend/cpu/gemm/gemm.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {
namespace {

// Threads that shared out the columns of a row-major matrix would each read many short runs, at
// half the speed of memory. So they take pieces of the depth, which are then added in order.
bool try_multiply_vector_in_pieces(CpuEncoder& run, const Gemm& product) {
  constexpr int64_t kShortestPiece = 96;
  constexpr int64_t kMostPieces = 16;
  constexpr int64_t kShortestRun = 256;
  constexpr int64_t kMostColumns = 4096;  // Their sums stay in the first-level cache.
  const int64_t pieces = std::min(product.depth / kShortestPiece, kMostPieces);
  if (product.rows != 1 || product.batches != 1 || pieces < 2 || product.columns < kShortestRun ||
      !product.second_operand(0).is_row_major()) {
    return false;
  }
  const int64_t blocks = divide_up(product.columns, kMostColumns);
  const int64_t width = round_up(divide_up(product.columns, blocks), kCacheLine);
  const FloatRows<float> sums{run.scratch_of<float>(pieces * blocks * width), blocks * width};
  const int64_t items = pieces * divide_up(product.columns, width);
  parallel_for(product.machine.threads, product.useful_parts(items), items,
               [product, pieces, width, sums](int, int64_t item, int64_t end) {
                 for (; item < end; ++item) {
                   const int64_t piece = item % pieces;
                   const int64_t first = item / pieces * width;
                   const Range depths{product.depth * piece / pieces,
                                      product.depth * (piece + 1) / pieces};
                   product.second_operand(0).multiply_vector(
                       sums[piece] + first, product.rows_of_first(0, 0, depths.begin).first,
                       {first, std::min(first + width, product.columns)}, depths);
                 }
               });
  for (int64_t piece = 1; piece < pieces; ++piece) {
    std::transform(sums[0], sums[0] + product.columns, sums[piece], sums[0], std::plus());
  }
  product.store(0, {0, 1}, {0, product.columns}, sums);
  return true;
}

}  // namespace

void multiply_streamed(CpuEncoder& run, const Gemm& product) {
  if (try_multiply_vector_in_pieces(run, product)) return;
  // A multiple of what the kernels take at once, so that shares do not change the bits.
  constexpr int64_t kUnit = 96;
  constexpr int64_t kBlock = 8 * kUnit;
  const int64_t units = divide_up(product.columns, kUnit);
  const int64_t items = product.batches * units;
  const auto multiply = [product, units](int, int64_t item, int64_t end) {
    alignas(kCacheLine) std::array<float, kMostStreamedRows * kBlock> results;
    while (item < end) {
      const int64_t batch = item / units;
      const int64_t first = item % units;
      const int64_t taken = std::min({end - item, units - first, kBlock / kUnit});
      const Range columns{first * kUnit, std::min((first + taken) * kUnit, product.columns)};
      product.second_operand(batch).multiply({results.data(), kBlock},
                                             product.rows_of_first(batch, 0, 0), product.rows,
                                             columns, {0, product.depth});
      product.store(batch, {0, product.rows}, columns, {results.data(), kBlock});
      item += taken;
    }
  };
  const int parts = product.useful_parts(items);
  constexpr int64_t kFewestSharedBlocks = 8;  // For each thread.
  if (items * kUnit < parts * kFewestSharedBlocks * kBlock) {
    return parallel_for(product.machine.threads, parts, items, multiply);
  }
  parallel_as_free(
      product.machine.threads, parts, items, [](int64_t) { return kBlock / kUnit; }, multiply);
}

}  // namespace foothill::cpu
