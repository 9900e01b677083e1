#pragma once

#include <array>

#include "backend/cpu/row.h"

namespace foothill::cpu {

// Cuts a pointwise task of two or more axes into tiles. A tile is a box of the index space that
// is run as one or more rows. An operand whose elements would come badly in that order, because
// it is transposed or its rows are short, is copied through a buffer a tile at a time.
struct Tiling {
  struct Operand {
    std::byte* data = nullptr;
    int32_t buffer_offset = 0;  // In a thread's scratch memory.
    uint8_t element_size = 0;
    bool buffered = false;
  };

  Tiling(const PointwiseTask& task, int threads);

  [[nodiscard]] RowSteps row_steps() const;
  // Sets the strides of a buffer, and returns its size.
  int64_t lay_out_buffer(int64_t element_size, Dims& strides) const;

  Layout layout;  // The task's, with a transposed operand's inner axis moved to place 1.
  Dims tile{};    // The extents of a whole tile.
  std::array<Operand, kMaxOperands> operands;
  int64_t tile_count = 1;
  int64_t scratch_bytes = 0;  // For each thread.
  // Rows are short, so a whole tile is run as one. Otherwise a row runs along axis 0, and a tile
  // reaches only into axis 1.
  bool packed = false;

 private:
  bool bring_transposed_axis_forward();
  void shape_tile(int64_t elements, int64_t longest_row);
  [[nodiscard]] bool is_transposed(int input, int axis) const;
  [[nodiscard]] bool is_one_run(int operand) const;
};

}  // namespace foothill::cpu
