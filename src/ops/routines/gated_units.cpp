// Operators that multiply one half of a tensor by an activation of the other.
#include <optional>

#include "backend/cpu/engines/row_kernels.h"
#include "backend/cpu/engines/rows.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

// Returns the axis that is halved.
int check_gated_halves(const Request& call, std::string_view input) {
  call.require_rank(input, 1, kMaxRank);
  Shape shape = shape_of(call.tensor(input));
  const int axis = call.axis("dim", shape.rank());
  call.require(shape[axis] % 2 == 0, input, "of an even extent along axis {}", axis);
  shape[axis] /= 2;
  call.require_shape("out", shape);
  return axis;
}

// `activation` is an output, and may be null.
void run_gated_unit(Run& run, const View& both, int axis, bool activates_left,
                    cpu::RowKernels::Gate gate, const View* activation) {
  const int64_t half = both.shape[axis] / 2;
  const View gates = sliced(both, axis, activates_left ? 0 : half, half);
  const cpu::RowJob job(run, gates, 1);
  const cpu::RowReader<float> others(job, sliced(both, axis, activates_left ? half : 0, half));
  std::optional<cpu::RowWriter<float>> kept;
  if (activation != nullptr) kept.emplace(job, *activation);
  const auto do_row = [&](int part, int64_t row, float* to, const float* from) {
    gate(to, kept ? kept->place(part, row) : to, from, others.read(part, row), job.length);
    if (kept) kept->deliver(part, row);
  };
  cpu::map_rows<float>(job, run["out"], gates, do_row);
  if (kept) kept->finish();
}

FOOTHILL_ROUTINE(SwiGlu, {
    .header = "aclnn_swi_glu.h",
    .summary = "out = silu(a) * b, where a and b are the halves of x along dim",
    .parameters = {input("x", kNarrowFloats), attribute("dim", CType::c_int64),
                   output("out", kNarrowFloats).like_first().as_const()},
    .plan = [](const Request& call) -> Routine {
      return [axis = check_gated_halves(call, "x")](Run& run) {
        const auto& kernels = cpu::kernels_for<cpu::RowKernels>(run.machine);
        run_gated_unit(run, run["x"], axis, true, kernels.silu_gate, nullptr);
      };
    },
})

FOOTHILL_ROUTINE(GeGluV3, {
    .header = "aclnn_geglu.h",
    .summary = "outGelu = gelu(one half of self along dim); out = outGelu * the other half",
    .notes = "approximate is 0 for the erf form and 1 for the tanh form. activateLeft takes the "
             "GELU of the first half.",
    .parameters = {input("self", kNarrowFloats), attribute("dim", CType::c_int64),
                   attribute("approximate", CType::c_int64),
                   attribute("activateLeft", CType::c_bool),
                   output("out", kNarrowFloats).like_first(),
                   output("outGelu", kNarrowFloats).like_first()},
    .plan = [](const Request& call) -> Routine {
      const int axis = check_gated_halves(call, "self");
      call.require_shape("outGelu", shape_of(call.tensor("out")));
      call.require_range("approximate", 0, 1);
      return [axis, tanh = call.flag("approximate"), left = call.flag("activateLeft")](Run& run) {
        const auto& kernels = cpu::kernels_for<cpu::RowKernels>(run.machine);
        run_gated_unit(run, run["self"], axis, left,
                       tanh ? kernels.tanh_gelu_gate : kernels.erf_gelu_gate, &run["outGelu"]);
      };
    },
})

}  // namespace
}  // namespace foothill::ops
