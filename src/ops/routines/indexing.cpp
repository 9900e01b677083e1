// Operators that read or write whole slices, chosen by their positions on one axis.
#include "backend/cpu/engines/slices.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

constexpr DTypeSet kSliceIndexTypes{s32, s64};

// A tensor of rank 0 is indexed like one of a single element.
int indexed_axis(const Request& call, std::string_view name) {
  View& view = call.tensor(name);
  view = view.padded_to(1);
  return call.axis("dim", view.rank);
}

// In `out`, the axes of the index take the place of `axis`.
Routine plan_slice_gather(const Request& call, std::string_view table_name, int axis,
                          std::string_view index_name, bool allows_negative) {
  const View& table = call.tensor(table_name);
  call.require_rank(index_name, 0, kMaxRank + 1 - table.rank);
  const View index = call.tensor(index_name).padded_to(1);
  Shape shape = shape_of(table);
  shape.erase(axis);
  for (int own = 0; own < index.rank; ++own) shape.insert(axis + own, index.shape[own]);
  call.conform("out", shape);
  return [=](Run& run) {
    const View& from = run[table_name];
    const View& out = run["out"];
    const auto positions = cpu::read_positions(run, index_name, from.shape[axis], allows_negative);
    if (out.rank == from.rank) return cpu::gather_slices(run, out, from, axis, positions);
    Shape folded = shape_of(from);
    folded[axis] = std::ssize(positions);
    const View result = run.dense_for(out, out.dtype);
    cpu::gather_slices(run, reshaped(result, folded), from, axis, positions);
    run.copy(out, result);
  };
}

FOOTHILL_ROUTINE(GatherV2, {
    .header = "aclnn_gather_v2.h",
    .summary = "out = index_select(self, dim, index)",
    .notes = "The axes of index take the place of dim. A negative index counts from the end.",
    .parameters = {input("self", kNumbers).sparse(), attribute("dim", CType::c_int64),
                   input("index", kSliceIndexTypes).unconfirmed(),
                   output("out", kNumbers).like_first()},
    .plan = [](const Request& call) {
      return plan_slice_gather(call, "self", indexed_axis(call, "self"), "index", true);
    },
})

FOOTHILL_ROUTINE(IndexSelect, {
    .header = "aclnn_index_select.h",
    .summary = "out = index_select(self, dim, index)",
    .notes = "A negative index is out of range.",
    .parameters = {input("self", kNumbers).sparse(), attribute("dim", CType::c_int64),
                   input("index", kSliceIndexTypes), output("out", kNumbers).like_first()},
    .plan = [](const Request& call) {
      call.require_rank("index", 0, 1);
      return plan_slice_gather(call, "self", indexed_axis(call, "self"), "index", false);
    },
})

FOOTHILL_ROUTINE(Embedding, {
    .header = "aclnn_embedding.h",
    .summary = "out = weight[indices]",
    .notes = "A negative index is out of range.",
    .parameters = {input("weight", kNumbers).sparse(), input("indices", kSliceIndexTypes),
                   output("out", kNumbers).like_first().as_const()},
    .plan = [](const Request& call) {
      call.require_rank("weight", 2, 2);
      return plan_slice_gather(call, "weight", 0, "indices", false);
    },
})

FOOTHILL_ROUTINE(InplaceIndexCopy, {
    .header = "aclnn_index_copy.h",
    .summary = "selfRef.index_copy_(dim, index, source)",
    .notes = "Among equal indices the last wins. A negative index is out of range.",
    .parameters = {updated("selfRef", kNumbers).sparse(), attribute("dim", CType::c_int64),
                   input("index", kSliceIndexTypes), input("source", kNumbers).like_first()},
    .plan = [](const Request& call) -> Routine {
      const int axis = indexed_axis(call, "selfRef");
      call.require_rank("index", 0, 1);
      Shape shape = shape_of(call.tensor("selfRef"));
      call.require(shape[axis] != 0 || call.tensor("index").count == 0, "index",
                   "empty, as axis {} of selfRef is", axis);
      shape[axis] = call.tensor("index").count;
      call.conform("source", shape);
      return [axis](Run& run) {
        const View& self = run["selfRef"];
        cpu::scatter_slices(run, self, run["source"], axis,
                            cpu::read_positions(run, "index", self.shape[axis]));
      };
    },
})

FOOTHILL_ROUTINE(InplaceIndexFillTensor, {
    .header = "aclnn_index_fill_tensor.h",
    .summary = "selfRef.index_fill_(dim, index, value)",
    .notes = "A negative index counts from the end. Phase one refuses one that is out of range.",
    .parameters = {updated("selfRef", kNumbers).sparse().unconfirmed(),
                   attribute("dim", CType::c_int64), integers("index"),
                   scalar("value", Role::value, kNumbers).unconfirmed()},
    .plan = [](const Request& call) -> Routine {
      const int axis = indexed_axis(call, "selfRef");
      const int64_t extent = call.tensor("selfRef").shape[axis];
      std::vector<int64_t> positions;
      for (const int64_t given : call.integers("index")) {
        call.require(given >= -extent && given < extent, "index",
                     "positions from {} to {}, which {} is not", -extent, extent - 1, given);
        positions.push_back(given < 0 ? given + extent : given);
      }
      return [axis, positions = std::move(positions), value = call.scalar("value")](Run& run) {
        const View& self = run["selfRef"];
        const View element = run.temporary(self.dtype, {});
        run.fill(element, value);
        Shape shape = shape_of(self);
        shape[axis] = std::ssize(positions);
        cpu::scatter_slices(run, self, broadcast_to(element, shape), axis, positions);
      };
    },
})

}  // namespace
}  // namespace foothill::ops
