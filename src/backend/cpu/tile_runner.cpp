#include "backend/cpu/tile_runner.h"

#include <algorithm>

#include "backend/cpu/box.h"

namespace foothill::cpu {

TileRunner::TileRunner(const PointwiseTask& task, const Tiling& tiling,
                       const InstructionSet& instruction_set, std::byte* scratch, bool bypass_cache)
    : task_(task),
      tiling_(tiling),
      layout_(tiling.layout),
      movers_(*instruction_set.movers),
      row_runner_(task, instruction_set),
      scratch_(scratch),
      bypass_cache_(bypass_cache) {}

void TileRunner::run(int64_t begin, int64_t end) {
  Dims position{};
  int64_t rest = begin;
  for (int axis = 0; rest != 0; ++axis) {
    position[axis] = rest % tiling_.grid[axis];
    rest /= tiling_.grid[axis];
  }
  for (int64_t number = begin; number < end; ++number) {
    run_tile(position);
    for (int axis = 0; axis < layout_.rank && ++position[axis] == tiling_.grid[axis]; ++axis) {
      position[axis] = 0;
    }
  }
  if (bypass_cache_) movers_.flush_bypassed_stores();
}

void TileRunner::run_tile(const Dims& position) {
  const int operand_count = layout_.operand_count;
  RowPointers origins{};
  for (int operand = 0; operand < operand_count; ++operand) {
    origins[operand] = task_.operands[operand].first_element();
  }
  row_length_ = row_count_ = 1;
  for (int axis = 0; axis < layout_.rank; ++axis) {
    const int64_t start = position[axis] * tiling_.tile[axis];
    extents_[axis] = std::min(tiling_.tile[axis], layout_.extents[axis] - start);
    (axis == 0 || tiling_.packed ? row_length_ : row_count_) *= extents_[axis];
    for (int operand = 0; operand < operand_count; ++operand) {
      origins[operand] += start * layout_.strides[operand][axis];
    }
  }

  std::array<Rows, kMaxOperands> rows{kernel_rows(0, origins[0])};
  for (int input = 1; input < operand_count; ++input) {
    rows[input] = stage_input(input, origins[input]);
  }
  for (int64_t row = 0; row < row_count_; ++row) {
    RowPointers pointers;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      pointers[operand] = rows[operand].data + (row * rows[operand].pitch);
    }
    if (bypass_cache_) {
      row_runner_.run_bypassing_cache(pointers, row_length_);
    } else {
      row_runner_.run(pointers, row_length_);
    }
  }
  write_back(origins[0]);
}

TileRunner::Rows TileRunner::stage_input(int input, std::byte* origin) {
  const Route& route = tiling_.routes[input];
  const Staged wanted{origin, row_length_, row_count_};
  if (!route.direct() && staged_[input] != wanted) {
    staged_[input] = wanted;
    if (route.scattered) {
      copy_box(movers_, {scratch_ + route.gathered.offset, route.gathered.strides},
               {origin, layout_.strides[input]}, extents_, layout_.rank,
               size_of(task_.operands[input].dtype));
    }
    if (route.convert != nullptr) {
      convert(route.convert, rows_of(route.converted), own_rows(input, origin));
    }
  }
  return kernel_rows(input, origin);
}

void TileRunner::write_back(std::byte* origin) {
  const Route& route = tiling_.routes[0];
  if (route.convert != nullptr) {
    convert(route.convert, own_rows(0, origin), rows_of(route.converted));
  }
  if (route.scattered) {
    copy_box(movers_, {origin, layout_.strides[0]},
             {scratch_ + route.gathered.offset, route.gathered.strides}, extents_, layout_.rank,
             size_of(task_.operands[0].dtype));
  }
}

void TileRunner::convert(Movers::Convert convert_row, Rows to, Rows from) const {
  for (int64_t row = 0; row < row_count_; ++row) {
    convert_row(to.data + (row * to.pitch), from.data + (row * from.pitch), row_length_);
  }
}

TileRunner::Rows TileRunner::rows_of(const Route::Buffer& buffer) const {
  return {scratch_ + buffer.offset, buffer.pitch};
}

TileRunner::Rows TileRunner::own_rows(int operand, std::byte* origin) const {
  const Route& route = tiling_.routes[operand];
  if (route.scattered) return rows_of(route.gathered);
  return {origin, row_count_ > 1 ? layout_.strides[operand][1] : 0};
}

TileRunner::Rows TileRunner::kernel_rows(int operand, std::byte* origin) const {
  const Route& route = tiling_.routes[operand];
  return route.convert != nullptr ? rows_of(route.converted) : own_rows(operand, origin);
}

}  // namespace foothill::cpu
