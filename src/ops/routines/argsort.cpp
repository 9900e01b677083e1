#include <cmath>

#include "backend/cpu/engines/rows.h"
#include "ops/routines/along_axis.h"

namespace foothill::ops {
namespace {

// Integers in the order of the values. Both zeros are equal, and NaNs are greatest.
int64_t argsort_key(int64_t value) { return value; }
int64_t argsort_key(float value) {
  if (std::isnan(value)) return INT64_MAX;
  const int64_t size = std::bit_cast<int32_t>(std::abs(value));
  return value < 0 ? -size : size;
}

template <class T>
void run_argsort(Run& run, bool descending) {
  const View& self = run["self"];
  const cpu::RowJob job(run, self, 1);
  // The index breaks ties, which makes the sort stable without std::stable_sort's allocation.
  using Entry = std::pair<int64_t, int64_t>;
  const cpu::PartBuffers<Entry> buffers(job, job.length);
  const auto do_row = [&](int part, int64_t, int64_t* order, const T* values) {
    Entry* const entries = buffers[part];
    for (int64_t i = 0; i < job.length; ++i) {
      const int64_t key = argsort_key(values[i]);
      entries[i] = {descending ? ~key : key, i};
    }
    std::sort(entries, entries + job.length);
    for (int64_t i = 0; i < job.length; ++i) order[i] = entries[i].second;
  };
  cpu::map_rows<int64_t, T>(job, run["out"], self, do_row);
}

FOOTHILL_ROUTINE(Argsort, {
    .header = "aclnn_argsort.h",
    .summary = "out = argsort(self, dim, descending)",
    .notes = "The sort is stable in both directions, and NaN counts as the greatest value.",
    .parameters = {input("self", kIntegers | kNarrowFloats), attribute("dim", CType::c_int64),
                   attribute("descending", CType::c_bool), output("out", {s64})},
    .plan = [](const Request& call) -> Routine {
      move_dim_last(call);
      return [descending = call.flag("descending")](Run& run) {
        if (kIntegers.contains(run["self"].dtype)) return run_argsort<int64_t>(run, descending);
        run_argsort<float>(run, descending);
      };
    },
})

}  // namespace
}  // namespace foothill::ops
