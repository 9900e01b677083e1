// Scatter of single elements. Their positions become places in a dense result, taken as one axis.
#include "backend/cpu/engines/slices.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

enum class ScatterMode : uint8_t { replace, add, multiply };

std::span<const int64_t> scatter_places(Run& run, const View& dense_result, int axis) {
  const View& index = run["index"];
  const std::span<int64_t> places = cpu::read_positions(run, "index", dense_result.shape[axis]);
  Shape strides = strides_of(reshaped(dense_result, shape_of(dense_result)));
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  const View off_axis = restrided(dense_result, shape_of(index), strides);
  const int last = index.rank - 1;
  for (int64_t row = 0, i = 0; i < index.count; ++row) {
    const int64_t start = distance_to(off_axis, last, row);
    for (int64_t column = 0; column < index.shape[last]; ++column, ++i) {
      places[i] = start + (column * strides[last]) + (places[i] * axis_stride);
    }
  }
  return places;
}

template <class T>
void combine_at_places(const View& result, const View& terms, std::span<const int64_t> places,
                       ScatterMode mode) {
  T* const to = reinterpret_cast<T*>(first_element(result));
  const T* from = reinterpret_cast<const T*>(first_element(terms));
  for (const int64_t place : places) {
    to[place] = mode == ScatterMode::add ? to[place] + *from : to[place] * *from;
    ++from;
  }
}

DType scatter_working_type(DType dtype, ScatterMode mode) {
  if (mode == ScatterMode::replace) return dtype;
  return kIntegrals.contains(dtype) ? s64 : working_type(dtype);
}

void scatter_elements(Run& run, int axis, ScatterMode mode) {
  const View& out = run["out"];
  if (run["index"].count == 0) return run.copy(out, run["self"]);
  const DType working = scatter_working_type(out.dtype, mode);
  const View result = run.dense_for(out, working);
  const std::span<const int64_t> places = scatter_places(run, result, axis);
  const View terms = run.dense(run["src"], working);
  run.copy(result, run["self"]);
  if (mode == ScatterMode::replace) {
    cpu::scatter_slices(run, reshaped(result, {result.count}), reshaped(terms, {terms.count}), 0,
                        places);
  } else if (working == f32) {
    combine_at_places<float>(result, terms, places, mode);
  } else if (working == f64) {
    combine_at_places<double>(result, terms, places, mode);
  } else {
    combine_at_places<uint64_t>(result, terms, places, mode);  // Unsigned, so that it wraps.
  }
  run.copy(out, result);
}

FOOTHILL_ROUTINE(Scatter, {
    .header = "aclnn_scatter.h",
    .summary = "out = scatter(self, dim, index, src), where reduce 0 replaces, 1 adds and 2 multiplies",
    .notes = "Equal indices take effect in their order, so the last replacement wins. Complex "
             "tensors can only be replaced.",
    .parameters = {input("self", kNumbers).unconfirmed(), attribute("dim", CType::c_int64),
                   input("index", {s32, s64}).unconfirmed(),
                   input("src", kNumbers).like_first().unconfirmed(),
                   attribute("reduce", CType::c_int64),
                   output("out", kNumbers).like_first().unconfirmed()},
    .plan = [](const Request& call) -> Routine {
      call.require_shape("out", shape_of(call.tensor("self")));
      for (const std::string_view name : {"self", "index", "src", "out"}) {
        call.tensor(name) = call.tensor(name).padded_to(1);
      }
      const View& self = call.tensor("self");
      const View& index = call.tensor("index");
      View& src = call.tensor("src");
      const int axis = call.axis("dim", self.rank);
      call.require_range("reduce", 0, 2);
      const auto mode = static_cast<ScatterMode>(call.integer("reduce"));
      call.require(mode == ScatterMode::replace || !kComplexes.contains(self.dtype), "reduce",
                   "0, since Foothill lacks the other modes for complex tensors");
      if (index.count != 0) {
        call.require_rank("index", self.rank, self.rank);
        call.require_rank("src", self.rank, self.rank);
        call.require(self.count != 0, "index", "empty, as self is");
        for (int each = 0; each < self.rank; ++each) {
          const int64_t most =
              each == axis ? src.shape[each] : std::min(src.shape[each], self.shape[each]);
          call.require(index.shape[each] <= most, "index",
                       "no larger than src, nor than self off dim: at most {} on axis {}", most, each);
        }
      }
      src = index.count == 0 ? restrided(src, {0}, {0})
                             : restrided(src, shape_of(index), strides_of(src));
      return [axis, mode](Run& run) { scatter_elements(run, axis, mode); };
    },
})

}  // namespace
}  // namespace foothill::ops
