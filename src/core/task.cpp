#include "core/task.h"

#include <algorithm>

namespace foothill {

// Defaulted here rather than in the class, so that making a task does not zero all its arrays.
PointwiseTask::PointwiseTask() = default;  // NOLINT(*-member-init)

bool PointwiseTask::clobbers(int input) const {
  if (plain) {
    // Saves a small call the general test.
    const auto ahead = reinterpret_cast<intptr_t>(operands[input].first_element()) -
                       reinterpret_cast<intptr_t>(operands[0].first_element());
    if (ahead >= count * layout.strides[0][0] || -ahead >= count * layout.strides[input][0])
      return false;
  }
  const Footprint written = footprint(0);
  const Footprint read = footprint(input);
  const bool same_view =
      written.address == read.address && written.element_size == read.element_size &&
      std::equal(read.strides.begin(), read.strides.begin() + layout.rank, written.strides.begin());
  return same_view ? layout.output_overlaps_itself : may_overlap(written, read);
}

std::span<Operand> Task::operands() {
  auto* pointwise = std::get_if<PointwiseTask>(&work);
  if (pointwise == nullptr) return {};
  return std::span(pointwise->operands).first(pointwise->layout.operand_count);
}

bool Task::is_empty() const {
  const auto* pointwise = std::get_if<PointwiseTask>(&work);
  return pointwise != nullptr && pointwise->count == 0;
}

}  // namespace foothill
