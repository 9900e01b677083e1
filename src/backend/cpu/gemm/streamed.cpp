#include "backend/cpu/gemm/gemm.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {

void multiply_streamed(const Gemm& product) {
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
