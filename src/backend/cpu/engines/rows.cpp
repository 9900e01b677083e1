#include "backend/cpu/engines/rows.h"

namespace foothill::cpu {

RowJob::RowJob(Run& owner, const View& tensor, int row_axes) : run(owner), axes(row_axes) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    int64_t& product = axis < tensor.rank - axes ? count : length;
    product = saturating_multiply(product, tensor.shape[axis]);
  }
  share(tensor.count);
}

void RowJob::share(int64_t elements) {
  constexpr int64_t kTrafficPerElement = 2 * sizeof(float);
  const int threads = useful_threads(elements * kTrafficPerElement, run.machine.threads);
  parts = static_cast<int>(std::clamp<int64_t>(count, 1, threads));
}

RowStarts::RowStarts(const View& tensor, int row_axes) : first_(tensor.data) {
  extents_[0] = 1;
  pitches_[0] = 0;
  // The offset and strides of an empty tensor may be anything.
  if (tensor.count == 0) return;
  first_ = first_element(tensor);
  for (int axis = tensor.rank - row_axes - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1) continue;
    const int64_t pitch = tensor.strides[axis] * size_of(tensor.dtype);
    if (extents_[last_] != 1) {
      if (pitch == extents_[last_] * pitches_[last_]) {
        extents_[last_] *= tensor.shape[axis];
        continue;
      }
      ++last_;
    }
    extents_[last_] = tensor.shape[axis];
    pitches_[last_] = pitch;
  }
}

bool rows_have_gaps(const View& tensor, int row_axes) {
  if (tensor.contiguous || tensor.count == 0) return false;
  int64_t dense_stride = 1;
  for (int axis = tensor.rank - 1; axis >= tensor.rank - row_axes; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != dense_stride) return true;
    dense_stride *= tensor.shape[axis];
  }
  return false;
}

}  // namespace foothill::cpu
