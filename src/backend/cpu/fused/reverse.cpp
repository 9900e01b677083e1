#include "backend/cpu/encoder.h"
#include "backend/cpu/map/box.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {

// A view cannot have negative strides, but a box can.
bool CpuEncoder::fused(const Reverse& reverse) {
  const View& out = reverse.out;
  const int64_t size = size_of(out.dtype);
  if (!out.contiguous || out.count == 0 || reverse.axes.none()) return false;
  Dims extents{};
  std::array<Dims, 2> strides{};
  std::byte* from = first_element(reverse.input);
  for (int axis = 0; axis < out.rank; ++axis) {
    const int back = out.rank - axis;
    const int64_t step = reverse.input.broadcast_stride(back) * size;
    extents[back - 1] = out.shape[axis];
    strides[0][back - 1] = out.broadcast_stride(back) * size;
    strides[1][back - 1] = reverse.axes[axis] ? -step : step;
    if (reverse.axes[axis]) from += (out.shape[axis] - 1) * step;
  }
  const int rank = merge_axes(out.rank, extents, strides);
  const int outer = rank - 1;
  const auto parts = static_cast<int>(
      std::min<int64_t>(useful_threads(2 * out.count * size, machine.threads), extents[outer]));
  const CopyKernels& copy_kernels = *machine.instruction_set->copy_kernels;
  parallel_for(machine.threads, parts, extents[outer],
               [=, &copy_kernels, to = first_element(out)](int, int64_t begin, int64_t end) {
                 Dims own = extents;
                 own[outer] = end - begin;
                 copy_box(copy_kernels, {to + (begin * strides[0][outer]), strides[0]},
                          {from + (begin * strides[1][outer]), strides[1]}, own, rank, size);
               });
  return true;
}

}  // namespace foothill::cpu
