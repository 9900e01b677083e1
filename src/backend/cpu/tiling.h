// Cuts a pointwise task into tiles. A tile is a box of the index space, which the kernel sees as
// one or more rows. An operand that does not lie in such rows, or has another dtype than the
// kernel's, passes through a buffer that stays in cache.
#pragma once

#include <array>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// How one operand gets between its memory and the kernel.
struct Route {
  // A tile's worth of rows in a thread's scratch memory.
  struct Buffer {
    int64_t offset = 0;
    int64_t pitch = 0;
    Dims strides{};
  };

  bool scattered = false;             // It is copied to or from `gathered`.
  Movers::Convert convert = nullptr;  // It is converted to or from `converted`.
  Buffer gathered;                    // In the operand's own dtype.
  Buffer converted;                   // In the kernel's dtype.

  [[nodiscard]] bool direct() const { return !scattered && convert == nullptr; }
};

struct Tiling {
  Tiling(const PointwiseTask& task, const Movers& movers);

  Layout layout;  // The task's, with a transposed operand's inner axis moved to place 1.
  Dims tile{};    // The extents of a whole tile.
  Dims grid{};    // The number of tiles along each axis.
  int64_t tile_count = 1;
  // Rows are short, so a whole tile is run as one. Otherwise a row runs along axis 0, and a tile
  // reaches only into axis 1.
  bool packed = false;
  std::array<Route, kMaxOperands> routes;
  int64_t scratch_bytes = 0;  // For each thread.

 private:
  bool bring_transposed_axis_forward();
  void shape_tile(int64_t elements, int64_t longest_row);
  [[nodiscard]] bool lies_in_rows(int operand, int64_t element_size) const;
  Route::Buffer add_buffer(int64_t element_size);
};

// The dtype in which the kernel reads or writes an operand.
inline DType kernel_dtype(const PointwiseTask& task, int operand) {
  return operand == 0 ? task.result : task.promoted;
}

// Whether every operand is one contiguous run in the kernel's dtype.
bool is_one_plain_row(const PointwiseTask& task);

}  // namespace foothill::cpu
