// Operators that only move elements, to places that their shapes and attributes decide.
#include "ops/shape/resample.h"

namespace foothill::ops {
namespace {

FOOTHILL_OPERATOR(Permute, {
    .header = "aclnn_permute.h",
    .summary = "out = self.permute(dims)",
    .parameters = {input("self", kNumbers | kWideUnsigned), integers("dims"),
                   output("out", kNumbers | kWideUnsigned).like_first()},
    .not_listed_for = k310B,
    .works_in_place = true,
    .plan = [](const Call& call) -> Steps {
      View& self = call.tensor("self");
      const std::span<const int64_t> dims = call.integers("dims");
      call.require(
          std::ssize(dims) == self.rank && call.axes("dims", self.rank).count() == dims.size(),
          "dims", "an order of all {} axes of self", self.rank);
      Shape order;
      for (const int64_t axis : dims) order.push_back(axis < 0 ? axis + self.rank : axis);
      self = permuted(self, order);
      call.require_shape("out", shape_of(self));
      return [](Encoder& run) { run.copy(run["out"], run["self"]); };
    },
})

constexpr DTypeSet kSlicedTypes = kNarrowFloats | DTypeSet{boolean, u8, s8, s32, s64};

FOOTHILL_OPERATOR(Slice, {
    .header = "aclnn_slice.h",
    .summary = "out = self[..., start:end:step, ...] on axis dim",
    .notes = "As in Python, negative bounds count from the end, and all bounds are clamped.",
    .parameters = {input("self", kSlicedTypes), integer("dim"), integer("start"), integer("end"),
                   integer("step"), output("out", kSlicedTypes).like_first()},
    .not_listed_for = k310B,
    .works_in_place = true,
    .plan = [](const Call& call) -> Steps {
      call.require_rank("self", 1, kMaxRank);
      call.require_range("step", 1, INT64_MAX);
      View& self = call.tensor("self");
      const int axis = call.axis("dim", self.rank);
      Shape shape = shape_of(self);
      const auto bound = [&](std::string_view name) {
        const int64_t given = call.integer(name);
        return std::clamp<int64_t>(given < 0 ? given + shape[axis] : given, 0, shape[axis]);
      };
      const int64_t start = bound("start");
      const int64_t length = bound("end") - start;
      const int64_t step = call.integer("step");
      shape[axis] = length > 0 ? ((length - 1) / step) + 1 : 0;
      call.require_shape("out", shape);
      if (self.count != 0) self = sliced(self, axis, start, shape[axis], step);
      return [](Encoder& run) { run.copy(run["out"], run["self"]); };
    },
})

constexpr DTypeSet kJoinedTypes = kNumbers | kWideUnsigned;

// The type to which all of `tensors` go on their way to `out`.
DType joined_type(const Call& call) {
  const std::span<const View> members = call.list("tensors");
  DType promoted = members[0].dtype;
  for (const View& member : members) promoted = promote(promoted, member.dtype);
  call.require(promoted != none, "tensors", "of dtypes that can be promoted together");
  call.require_cast(promoted, "out");
  return promoted;
}

void copy_joined(Encoder& run, const View& place, const View& member, DType promoted) {
  if (member.dtype == promoted || place.dtype == promoted) return run.copy(place, member);
  run.for_each_tile(shape_of(member), 1, [&](const Tile& tile) {
    run.copy(tile.of(place), run.dense(tile.of(member), promoted));
  });
}

Shape joined_shape(const Call& call, const View& model, int axis) {
  Shape joined = shape_of(model);
  joined[axis] = 0;
  const std::span<const View> members = call.list("tensors");
  for (const View& member : members) {
    if (member.rank == 1 && member.count == 0) continue;
    Shape expected = joined;
    expected[axis] = member.shape[axis];
    if (shape_of(member) != expected) {
      fail(ACLNN_ERR_PARAM_INVALID, "tensors[{}] has shape {}, but must match {} off axis {}.",
           &member - members.data(), format_dims(shape_of(member)), format_dims(shape_of(model)),
           axis);
    }
    joined[axis] += std::min(member.shape[axis], INT64_MAX - joined[axis]);
  }
  return joined;
}

FOOTHILL_OPERATOR(Cat, {
    .header = "aclnn_cat.h",
    .summary = "out = cat(tensors, dim)",
    .notes = "A tensor of shape [0] joins tensors of any rank.",
    .parameters = {input_list("tensors", kNumbers - DTypeSet{c128}).mixed(), integer("dim"),
                   output("out", kNumbers - DTypeSet{c128})},
    .not_listed_for = k310B,
    .plan = [](const Call& call) -> Steps {
      const std::span<const View> members = call.list("tensors");
      const View* model = members.data();
      for (const View& member : members) {
        call.require(member.rank > 0, "tensors", "without tensors of rank 0");
        if (member.rank > model->rank) model = &member;
      }
      const int axis = call.axis("dim", model->rank);
      call.require_shape("out", joined_shape(call, *model, axis));
      return [axis, promoted = joined_type(call)](Encoder& run) {
        int64_t start = 0;
        for (const View& member : run.list("tensors")) {
          if (member.count == 0) continue;
          copy_joined(run, sliced(run["out"], axis, start, member.shape[axis]), member, promoted);
          start += member.shape[axis];
        }
      };
    },
})

FOOTHILL_OPERATOR(Stack, {
    .header = "aclnn_stack.h",
    .summary = "out = stack(tensors, dim)",
    .parameters = {input_list("tensors", kJoinedTypes).mixed(), integer("dim"),
                   output("out", kJoinedTypes)},
    .not_listed_for = k310B,
    .plan = [](const Call& call) -> Steps {
      const std::span<const View> members = call.list("tensors");
      Shape shape = shape_of(members[0]);
      call.require(shape.rank() < kMaxRank, "tensors", "of a rank below {}", kMaxRank);
      for (const View& member : members) {
        call.require(shape_of(member) == shape, "tensors", "of one shape, which member {} lacks",
                     &member - members.data());
      }
      const int axis = call.axis("dim", shape.rank() + 1);
      shape.insert(axis, std::ssize(members));
      call.require_shape("out", shape);
      return [axis, promoted = joined_type(call)](Encoder& run) {
        const View& out = run["out"];
        int64_t place = 0;
        for (const View& member : run.list("tensors")) {
          copy_joined(run, selected(out, axis, place++), member, promoted);
        }
      };
    },
})

FOOTHILL_OPERATOR(SplitWithSize, {
    .header = "aclnn_split_with_size.h",
    .summary = "out = copies of split(self, splitSize, dim)",
    .parameters = {input("self", kNumbers), integers("splitSize"), integer("dim"),
                   output_list("out", kJoinedTypes).like_first().as_mutable()},
    .not_listed_for = k310B,
    .plan = [](const Call& call) -> Steps {
      call.require_rank("self", 1, kMaxRank);
      Shape shape = call.shape("self");
      const int axis = call.axis("dim", shape.rank());
      const int64_t extent = shape[axis];
      const std::span<const int64_t> sizes = call.integers("splitSize");
      const std::span<const View> parts = call.list("out");
      call.require(parts.size() == sizes.size(), "out", "a list of {}", sizes.size());
      int64_t left = extent;
      for (size_t i = 0; i < sizes.size(); ++i) {
        const bool fits = i + 1 == sizes.size() ? sizes[i] == left : sizes[i] <= left;
        call.require(sizes[i] >= 0 && fits, "splitSize", "sizes that add up to {}", extent);
        left -= shape[axis] = sizes[i];
        call.require(shape_of(parts[i]) == shape, "out", "such that member {} has shape {}", i,
                     format_dims(shape));
      }
      return [axis](Encoder& run) {
        int64_t start = 0;
        for (const View& part : run.list("out")) {
          run.copy(part, sliced(run["self"], axis, start, part.shape[axis]));
          start += part.shape[axis];
        }
      };
    },
})

FOOTHILL_OPERATOR(Flip, {
    .header = "aclnn_flip.h",
    .summary = "out = flip(self, dims)",
    .parameters = {input("self", kNumbers), integers("dims"), output("out", kNumbers).like_first()},
    .not_listed_for = k310B,
    .plan = [](const Call& call) -> Steps {
      const View& self = call.tensor("self");
      call.require_shape("out", shape_of(self));
      std::bitset<kMaxRank> axes = call.axes("dims", self.rank);
      for (int axis = 0; axis < kMaxRank; ++axis) {
        if (axis >= self.rank || self.shape[axis] == 1) axes.reset(axis);
      }
      return [axes](Encoder& run) {
        const View& out = run["out"];
        if (run.try_fused(Reverse{out, run["self"], axes})) return;
        resample(run, out, run["self"], axes, [&](int axis, int64_t first, int64_t count) {
          return run.positions(count, out.shape[axis] - 1 - first, -1);
        });
      };
    },
})

// Each shift, from 0 to below its axis's extent, cuts the tensor into two blocks that swap places.
void copy_rolled(Encoder& run, const View& to, const View& from, const Dims& shifts, int axis) {
  while (axis < to.rank && shifts[axis] == 0) ++axis;
  if (axis == to.rank) return run.copy(to, from);
  const int64_t shift = shifts[axis];
  const int64_t rest = to.shape[axis] - shift;
  copy_rolled(run, sliced(to, axis, 0, shift), sliced(from, axis, rest, shift), shifts, axis + 1);
  copy_rolled(run, sliced(to, axis, shift, rest), sliced(from, axis, 0, rest), shifts, axis + 1);
}

constexpr DTypeSet kRolledTypes = kNumbers | kWideUnsigned;

FOOTHILL_OPERATOR(Roll, {
    .header = "aclnn_roll.h",
    .summary = "out = roll(x, shifts, dims)",
    .notes = "With empty dims, one shift rolls the flattened tensor.",
    .parameters = {input("x", kNarrowFloats | kIndices | DTypeSet{boolean, u8, s8, u32}),
                   integers("shifts"), integers("dims"), output("out", kRolledTypes).like_first()},
    .not_listed_for = k310B,
    .plan = [](const Call& call) -> Steps {
      const View& x = call.tensor("x");
      const std::span<const int64_t> given = call.integers("shifts");
      const std::span<const int64_t> dims = call.integers("dims");
      const bool flattens = dims.empty();
      const size_t length = flattens ? 1 : dims.size();
      call.require(given.size() == length, "shifts", "of length {}", length);
      call.require_shape("out", shape_of(x));
      const Shape shape = flattens || x.rank == 0 ? Shape{x.count} : shape_of(x);
      const int rank = shape.rank();
      Dims shifts{};
      for (size_t i = 0; i < length; ++i) {
        const int64_t dim = flattens ? 0 : dims[i];
        call.require(dim >= -rank && dim < rank, "dims", "axes from {} to {}", -rank, rank - 1);
        if (x.count == 0) continue;
        const int axis = static_cast<int>((dim + rank) % rank);
        shifts[axis] = (shifts[axis] + (given[i] % shape[axis]) + shape[axis]) % shape[axis];
      }
      return [flattens, shifts](Encoder& run) {
        const View& out = run["out"];
        if (!flattens) return copy_rolled(run, out, run["x"], shifts, 0);
        const View result = run.dense_for(out, out.dtype);
        copy_rolled(run, reshaped(result, {out.count}), run.flat(run["x"]), shifts, 0);
        run.copy(out, result);
      };
    },
})

}  // namespace
}  // namespace foothill::ops
