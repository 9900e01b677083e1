#pragma once

#include "backend/cpu/tiling.h"

namespace foothill::cpu {

// One thread's walk over tiles: fill the inputs' buffers, run the rows, empty the output's.
class TileWalk {
 public:
  TileWalk(const Tiling& tiling, const RowRunner& runner, std::byte* scratch);

  // Tiles are numbered with axis 0 counting fastest.
  void run(int64_t begin, int64_t end);

 private:
  // What an input's buffer holds. A broadcast input often needs the same tile again.
  struct Contents {
    const std::byte* origin = nullptr;
    int64_t row_length = 0;
    int64_t row_count = 0;

    bool operator==(const Contents&) const = default;
  };

  void run_tile(const Dims& corner);

  const Tiling& tiling_;
  const Layout& layout_;
  const RowRunner& runner_;
  RowPointers buffers_{};
  RowSteps pitches_{};  // From one row of a tile to the next.
  std::array<Dims, kMaxOperands> buffer_strides_;
  std::array<Contents, kMaxOperands> contents_;
};

}  // namespace foothill::cpu
