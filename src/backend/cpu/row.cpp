#include "backend/cpu/row.h"

#include <algorithm>
#include <cstring>

namespace foothill::cpu {

RowPointers RowRunner::advanced(RowPointers row, int64_t count) const {
  row[0] += count * output_size_;
  for (int input = 1; input < operand_count_; ++input) row[input] += count * input_size_;
  return row;
}

// The last elements go through the same instructions as the others, in padded copies, so that a
// value never depends on where it stands.
void RowRunner::run_tail(const RowPointers& row, int64_t count) const {
  alignas(kLargestVector) std::byte padded[kMaxOperands][kLargestVector * kLargestElement];
  RowPointers copies{padded[0]};
  for (int input = 1; input < operand_count_; ++input) {
    copies[input] = padded[input];
    // Left-over stack bytes could be subnormals, which are slow.
    std::memset(padded[input], 0, kernel_.step * input_size_);
    std::memcpy(padded[input], row[input], count * input_size_);
  }
  kernel_.run(copies, scalars_, kernel_.step, false);
  std::memcpy(row[0], padded[0], count * output_size_);
}

void RowRunner::run_bypassing_cache(const RowPointers& row, int64_t count) const {
  const auto to_next_line = -reinterpret_cast<int64_t>(row[0]) & (kCacheLine - 1);
  if (to_next_line == 0) return run_from(row, count, true);
  if (to_next_line % output_size_ != 0) return run(row, count);
  const int64_t head = std::min(count, to_next_line / output_size_);
  run(row, head);
  run_from(advanced(row, head), count - head, true);
}

}  // namespace foothill::cpu
