#include "backend/cpu/map/box.h"

#include "core/tensor/views.h"

namespace foothill::cpu {

void copy_box(const CopyKernels& copy_kernels, BoxSide to, BoxSide from, const Dims& extents,
              int rank, int64_t element_size) {
  // A plane is axis 0 and the longest other one, so that the loop over planes runs least often.
  int across = 0;
  for (int axis = 1; axis < rank; ++axis) {
    if (across == 0 || extents[axis] > extents[across]) across = axis;
  }
  Plane plane{.to = {to.data, to.strides[0], to.strides[across]},
              .from = {from.data, from.strides[0], from.strides[across]},
              .columns = extents[0],
              .rows = across == 0 ? 1 : extents[across]};
  const auto copy_plane = copy_kernels.copiers_for(element_size).plane;

  Dims index{};
  for (int axis = 0; axis < rank;) {
    copy_plane(plane);
    for (axis = 1; axis < rank; ++axis) {
      if (axis == across) continue;
      const int64_t move = ++index[axis] < extents[axis] ? 1 : 1 - extents[axis];
      plane.to.data += move * to.strides[axis];
      plane.from.data += move * from.strides[axis];
      if (move == 1) break;
      index[axis] = 0;
    }
  }
}

void copy_view(const CopyKernels& copy_kernels, const View& to, const View& from) {
  if (to.count == 0) return;
  const Layout layout = Layout::of({&to, &from}, 0, to.rank);
  copy_box(copy_kernels, {first_element(to), layout.strides[0]},
           {first_element(from), layout.strides[1]}, layout.extents, layout.rank,
           size_of(to.dtype));
}

}  // namespace foothill::cpu
