#include "core/layout.h"

#include "core/overlap.h"

namespace foothill {
namespace {

// Drops the axes of extent 1, whose strides mean nothing and may be garbage.
void set_row_major_axes(std::span<const View* const> views, Layout& layout) {
  const View& out = *views[0];
  layout.rank = 0;
  for (int back = 1; back <= out.rank; ++back) {
    const int64_t extent = out.shape[out.rank - back];
    if (extent == 1) continue;
    for (int operand = 0; operand < layout.operand_count; ++operand) {
      const View& view = *views[operand];
      const int axis = view.rank - back;
      const bool broadcast = axis < 0 || view.shape[axis] == 1;
      layout.strides[operand][layout.rank] =
          broadcast ? 0 : view.strides[axis] * size_of(view.dtype);
    }
    layout.extents[layout.rank++] = extent;
  }
  if (layout.rank == 0) layout.assign_flat(views);
}

void sort_by_output_stride(Layout& layout) {
  const Dims& strides = layout.strides[0];
  for (int next = 1; next < layout.rank; ++next) {
    for (int axis = next; axis > 0 && strides[axis] < strides[axis - 1]; --axis) {
      layout.swap_axes(axis, axis - 1);
    }
  }
}

bool continues(const Layout& layout, int inner, int outer) {
  for (int operand = 0; operand < layout.operand_count; ++operand) {
    const Dims& strides = layout.strides[operand];
    if (strides[outer] != strides[inner] * layout.extents[inner]) return false;
  }
  return true;
}

}  // namespace

void Layout::assign(std::span<const View* const> views) {
  operand_count = static_cast<int>(views.size());
  output_overlaps_itself = false;
  set_row_major_axes(views, *this);
  if (rank == 1) return;
  sort_by_output_stride(*this);
  output_overlaps_itself =
      may_overlap_itself({0, size_of(views[0]->dtype), rank, extents, strides[0]});
  if (output_overlaps_itself) set_row_major_axes(views, *this);
  simplify();
}

void Layout::simplify() {
  int last = 0;
  for (int axis = 1; axis < rank; ++axis) {
    if (extents[last] == 1) {
      swap_axes(last, axis);
    } else if (extents[axis] == 1 || continues(*this, last, axis)) {
      extents[last] *= extents[axis];
    } else {
      swap_axes(++last, axis);
    }
  }
  rank = last + 1;
}

}  // namespace foothill
