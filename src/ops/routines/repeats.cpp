// A repeat is a copy from a view that has further axes of stride 0.
#include "ops/routine.h"

namespace foothill::ops {
namespace {

// A strided copy that may have more axes than a view can.
class RepeatingCopy {
 public:
  // Outermost first.
  void add_axis(int64_t extent, int64_t to_stride, int64_t from_stride) {
    if (extent > 1) axes_[rank_++] = {extent, to_stride, from_stride};
  }

  // The views give the first elements.
  void perform(const Run& run, const View& to, const View& from) const {
    const int looped = std::max(rank_ - kMaxRank, 0);
    const auto side = [&](const View& view, int64_t Axis::* stride, int begin, int end) {
      Shape shape;
      Shape strides;
      for (int axis = begin; axis < end; ++axis) {
        shape.push_back(axes_[axis].extent);
        strides.push_back(axes_[axis].*stride);
      }
      return restrided(view, shape, strides);
    };
    const View to_starts = side(to, &Axis::to_stride, 0, looped);
    const View from_starts = side(from, &Axis::from_stride, 0, looped);
    View target = side(to, &Axis::to_stride, looped, rank_);
    View source = side(from, &Axis::from_stride, looped, rank_);
    for (int64_t i = 0; i < to_starts.count; ++i) {
      target.offset = to.offset + distance_to(to_starts, looped, i);
      source.offset = from.offset + distance_to(from_starts, looped, i);
      run.copy(target, source);
    }
  }

 private:
  struct Axis {
    int64_t extent;
    int64_t to_stride;
    int64_t from_stride;
  };

  std::array<Axis, size_t{2} * kMaxRank> axes_{};
  int rank_ = 0;
};

// On each axis, `out` holds a whole number of copies of `self`, or of each of its slices.
void copy_with_repeats(const Run& run, bool interleaves) {
  const View& self = run["self"];
  const View& out = run["out"];
  RepeatingCopy copy;
  for (int axis = 0; axis < out.rank; ++axis) {
    if (out.shape[axis] == 1) continue;
    const int64_t extent = self.shape[axis];
    const int64_t repeats = out.shape[axis] / extent;
    const int64_t stride = out.strides[axis];
    if (interleaves) {
      copy.add_axis(extent, stride * repeats, self.strides[axis]);
      copy.add_axis(repeats, stride, 0);
    } else {
      copy.add_axis(repeats, stride * extent, 0);
      copy.add_axis(extent, stride, self.strides[axis]);
    }
  }
  copy.perform(run, out, self);
}

FOOTHILL_ROUTINE(Repeat, {
    .header = "aclnn_repeat.h",
    .summary = "out = self.repeat(repeats)",
    .parameters = {input("self", kNumbers), integers("repeats"), output("out", kNumbers).like_first()},
    .plan = [](const Request& call) -> Routine {
      View& self = call.tensor("self");
      const std::span<const int64_t> repeats = call.integers("repeats");
      call.require(std::ssize(repeats) >= self.rank && std::ssize(repeats) <= kMaxRank, "repeats",
                   "of a length from {} to {}", self.rank, kMaxRank);
      while (self.rank < std::ssize(repeats)) self = with_new_axis(self, 0);
      Shape shape;
      for (int axis = 0; axis < self.rank; ++axis) {
        call.require(repeats[axis] >= 0, "repeats", "without negative values");
        shape.push_back(saturating_multiply(self.shape[axis], repeats[axis]));
      }
      call.require_shape("out", shape);
      return [](Run& run) { copy_with_repeats(run, false); };
    },
})

constexpr DTypeSet kInterleavedTypes = kIntegrals | kNarrowFloats;

FOOTHILL_ROUTINE(RepeatInterleaveIntWithDim, {
    .header = "aclnn_repeat_interleave.h",
    .summary = "out = repeat_interleave(self, repeats, dim)",
    .parameters = {input("self", kInterleavedTypes), attribute("repeats", CType::c_int64),
                   attribute("dim", CType::c_int64), attribute("outputSize", CType::c_int64),
                   output("out", kInterleavedTypes).like_first()},
    .plan = [](const Request& call) -> Routine {
      call.require_rank("self", 1, kMaxRank);
      call.require_range("repeats", 0, INT64_MAX);
      Shape shape = shape_of(call.tensor("self"));
      const int axis = call.axis("dim", shape.rank());
      shape[axis] = saturating_multiply(shape[axis], call.integer("repeats"));
      call.require(call.integer("outputSize") == shape[axis], "outputSize", "{}", shape[axis]);
      call.require_shape("out", shape);
      return [](Run& run) { copy_with_repeats(run, true); };
    },
})

}  // namespace
}  // namespace foothill::ops
