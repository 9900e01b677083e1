#pragma once

#include "backend/cpu/row.h"
#include "backend/cpu/tiling.h"

namespace foothill::cpu {

// One thread's walk over tiles: gather and convert, apply the formula, convert and scatter.
class TileRunner {
 public:
  TileRunner(const PointwiseTask& task, const Tiling& tiling, const InstructionSet& instruction_set,
             std::byte* scratch, bool bypass_cache);

  // Tiles are numbered with axis 0 counting fastest.
  void run(int64_t begin, int64_t end);

 private:
  struct Rows {
    std::byte* data;
    int64_t pitch;
  };
  // What an input's buffers hold. A broadcast input often needs the same tile again.
  struct Staged {
    const std::byte* origin = nullptr;
    int64_t row_length = 0;
    int64_t row_count = 0;

    bool operator==(const Staged&) const = default;
  };

  void run_tile(const Dims& position);
  Rows stage_input(int input, std::byte* origin);
  void write_back(std::byte* origin);
  void convert(Movers::Convert convert_row, Rows to, Rows from) const;

  [[nodiscard]] Rows rows_of(const Route::Buffer& buffer) const;
  // The operand's tile as rows of its own dtype, and as rows of the kernel's.
  [[nodiscard]] Rows own_rows(int operand, std::byte* origin) const;
  [[nodiscard]] Rows kernel_rows(int operand, std::byte* origin) const;

  const PointwiseTask& task_;
  const Tiling& tiling_;
  const Layout& layout_;
  const Movers& movers_;
  RowRunner row_runner_;
  std::byte* scratch_;
  bool bypass_cache_;

  // The current tile. Those at the far edges are smaller than a whole one.
  Dims extents_{};
  int64_t row_length_ = 0;
  int64_t row_count_ = 0;
  std::array<Staged, kMaxOperands> staged_;
};

}  // namespace foothill::cpu
