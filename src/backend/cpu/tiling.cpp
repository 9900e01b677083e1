#include "backend/cpu/tiling.h"

#include <algorithm>
#include <cstdlib>

namespace foothill::cpu {
namespace {

int64_t tune(const char* name, int64_t fallback) {
  const char* v = std::getenv(name);
  return v ? std::atol(v) : fallback;
}

// The sizes are those of a tile's widest operand.

// Without buffers a tile is only a unit of work: large enough to hide the step to the next one.
const int64_t kPlainTileBytes = tune("T_PLAIN", 16 << 10);
// All buffers of a tile fit the first-level cache.
const int64_t kBufferedTileBytes = tune("T_BUF", 4 << 10);
// A transposed tile needs long runs in both directions, and settles for the second-level cache.
const int64_t kTransposedTileBytes = tune("T_TT", 128 << 10);
const int64_t kTransposedRowBytes = tune("T_TR", 1 << 10);
// Below this, calling the kernel for each row costs more than packing the rows.
const int64_t kShortRowBytes = tune("T_SHORT", 512);

bool is_plain_along_rows(const PointwiseTask& task, int operand) {
  const DType dtype = task.operands[operand].dtype;
  return dtype == kernel_dtype(task, operand) && task.layout.strides[operand][0] == size_of(dtype);
}

bool has_plain_rows(const PointwiseTask& task) {
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    if (!is_plain_along_rows(task, operand)) return false;
  }
  return true;
}

int64_t widest_element(const PointwiseTask& task) {
  int64_t widest = size_of(task.promoted);
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    widest = std::max(widest, size_of(task.operands[operand].dtype));
  }
  return widest;
}

}  // namespace

bool is_one_plain_row(const PointwiseTask& task) {
  return task.layout.rank == 1 && has_plain_rows(task);
}

Tiling::Tiling(const PointwiseTask& task, const Movers& movers) : layout(task.layout) {
  const int64_t widest = widest_element(task);
  if (layout.output_overlaps_itself) {
    // One row at a time, so that the writes happen in order.
    const int64_t elements = std::min(layout.extents[0], kBufferedTileBytes / widest);
    shape_tile(elements, elements);
  } else {
    packed = layout.rank > 1 && layout.extents[0] * widest < kShortRowBytes;
    if (bring_transposed_axis_forward()) {
      // Few rows make long ones affordable.
      const int64_t row_bytes = std::clamp(kBufferedTileBytes * 4 / layout.extents[1],
                                           kTransposedRowBytes, kBufferedTileBytes);
      shape_tile(packed ? kBufferedTileBytes * 4 / widest : kTransposedTileBytes / widest,
                 row_bytes / kCacheLine * kCacheLine / widest);
    } else {
      const bool plain = !packed && has_plain_rows(task);
      const int64_t elements = (plain ? kPlainTileBytes : kBufferedTileBytes) / widest;
      shape_tile(elements, elements);
    }
  }

  for (int operand = 0; operand < layout.operand_count; ++operand) {
    const DType own = task.operands[operand].dtype;
    const DType kernel = kernel_dtype(task, operand);
    Route& route = routes[operand];
    route.scattered = !lies_in_rows(operand, size_of(own));
    if (route.scattered) route.gathered = add_buffer(size_of(own));
    if (own != kernel) {
      route.convert = operand == 0 ? movers.convert[index_of(kernel)][index_of(own)]
                                   : movers.convert[index_of(own)][index_of(kernel)];
      route.converted = add_buffer(size_of(kernel));
    }
  }
}

// If an input moves faster along another axis than along the rows, tiles must extend along that
// axis too, or each of its cache lines would be fetched once for every element.
bool Tiling::bring_transposed_axis_forward() {
  for (int input = 1; input < layout.operand_count; ++input) {
    const Dims& strides = layout.strides[input];
    int fastest = 0;
    for (int axis = 1; axis < layout.rank; ++axis) {
      if (strides[axis] != 0 && strides[axis] < strides[fastest]) fastest = axis;
    }
    if (fastest != 0 && strides[fastest] < kCacheLine) {
      for (int axis = fastest; axis > 1; --axis) layout.swap_axes(axis, axis - 1);
      return true;
    }
  }
  return false;
}

void Tiling::shape_tile(int64_t elements, int64_t longest_row) {
  int64_t room = elements;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const int64_t extent = layout.extents[axis];
    if (axis == 0 && !packed) room = longest_row;
    // A round number of whole rows ends on a whole vector and a whole cache line.
    if (room > kLargestVector && room < extent) room -= room % kLargestVector;
    tile[axis] = std::min(extent, room);
    grid[axis] = divide_up(extent, tile[axis]);
    tile_count *= grid[axis];
    elements /= tile[axis];
    const bool extends_further = packed ? tile[axis] == extent : axis == 0;
    room = extends_further ? elements : 1;
  }
}

bool Tiling::lies_in_rows(int operand, int64_t element_size) const {
  int64_t dense_stride = element_size;
  for (int axis = 0; axis < (packed ? layout.rank : 1); ++axis) {
    if (tile[axis] > 1 && layout.strides[operand][axis] != dense_stride) return false;
    dense_stride *= tile[axis];
  }
  return true;
}

Route::Buffer Tiling::add_buffer(int64_t element_size) {
  Route::Buffer buffer{.offset = scratch_bytes};
  int64_t bytes = element_size;
  for (int axis = 0; axis < layout.rank; ++axis) {
    buffer.strides[axis] = bytes;
    bytes *= tile[axis];
    if (axis == 0 && !packed) {
      // An odd number of lines keeps the rows from competing for the same cache sets.
      bytes = buffer.pitch = (divide_up(bytes, kCacheLine) | 1) * kCacheLine;
    }
  }
  scratch_bytes += round_up(bytes, kCacheLine);
  return buffer;
}

}  // namespace foothill::cpu
