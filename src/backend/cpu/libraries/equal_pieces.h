#pragma once

#include <algorithm>

#include "core/tensor/views.h"

namespace foothill::cpu {

// Cuts an axis into pieces of one size, so that one compiled kernel serves them all. The last piece
// starts early enough to end with the axis, and its results for the overlap are dropped.
struct EqualPieces {
  // As few as have at most about `most` elements. Unless there is only one, their size is a
  // multiple of `unit`.
  EqualPieces(int64_t whole, int64_t most, int64_t unit = 1)
      : extent(whole),
        size(std::min(whole,
                      round_up(divide_up(whole, divide_up(whole, std::max(most, unit))), unit))),
        count(divide_up(whole, size)) {}

  [[nodiscard]] int64_t start(int64_t piece) const { return std::min(piece * size, extent - size); }

  // The piece of a view that has the whole axis.
  [[nodiscard]] View of(const View& view, int axis, int64_t piece) const {
    return sliced(view, axis, start(piece), size);
  }
  // Of a view that has just the piece on that axis, the part that no earlier piece has.
  [[nodiscard]] View fresh(const View& view, int axis, int64_t piece) const {
    const int64_t overlap = (piece * size) - start(piece);
    return sliced(view, axis, overlap, size - overlap);
  }

  int64_t extent;
  int64_t size;
  int64_t count;
};

}  // namespace foothill::cpu
