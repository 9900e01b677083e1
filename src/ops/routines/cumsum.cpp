#include "backend/cpu/engines/rows.h"
#include "ops/routines/along_axis.h"
#include "ops/routines/summation.h"

namespace foothill::ops {
namespace {

template <class T>
void run_cumsum(Run& run) {
  const View& out = run["out"];
  const View self = summands_of(run, out.dtype, cpu::kRowType<T>);
  const cpu::RowJob job(run, self, 1);
  cpu::map_rows<T>(job, out, self, [&](int, int64_t, T* to, const T* from) {
    T sum{};
    for (int64_t i = 0; i < job.length; ++i) {
      sum += from[i];
      to[i] = sum;
    }
  });
}

FOOTHILL_ROUTINE(Cumsum, {
    .header = "aclnn_cumsum.h",
    .summary = "out = cumsum(self, dim, dtype)",
    .notes = "The running sum has 64 bits, and each result is rounded from it.",
    .parameters = {input("self", kNumbers - DTypeSet{boolean}), attribute("dim", CType::c_int64),
                   attribute("dtype", CType::data_type),
                   output("out", kNumbers - DTypeSet{boolean})},
    .works_in_place = true,
    .plan = [](const Request& call) -> Routine {
      const DType working = widest_summand(require_dtype_of_out(call));
      move_dim_last(call);
      return working == f64   ? run_cumsum<double>
             : working == s64 ? run_cumsum<WrappingSummand>
                              : run_cumsum<ComplexSummand>;
    },
})

}  // namespace
}  // namespace foothill::ops
