#include <cmath>

#include "ops/routine.h"

namespace foothill::ops {
namespace {

// T is the C++ type in which elements of `working` are computed.
template <class T>
Routine progression_routine(DType working, T start, T step) {
  return [=](Run& run) {
    const View& out = run["out"];
    const View result = run.dense_for(out, working);
    T* const values = reinterpret_cast<T*>(first_element(result));
    for (int64_t i = 0; i < result.count; ++i) values[i] = start + (static_cast<T>(i) * step);
    run.copy(out, result);
  };
}

void require_arange_direction(const Request& call, bool holds) {
  call.require(holds, "step", "other than 0, and lead from start to end");
}

// Unsigned, since the distance from start to end may not fit otherwise.
Routine plan_integer_arange(const Request& call, int64_t count) {
  const int64_t start = call.integer("start");
  const int64_t end = call.integer("end");
  const int64_t step = call.integer("step");
  require_arange_direction(call, (step > 0 && start <= end) || (step < 0 && start >= end));
  const auto distance = [](int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  };
  const uint64_t length = start == end ? 0 : ((distance(start, end) - 1) / distance(0, step)) + 1;
  call.require(static_cast<uint64_t>(count) == length, "out", "of length {}", length);
  return progression_routine<uint64_t>(s64, start, step);
}

Routine plan_real_arange(const Request& call, int64_t count) {
  for (const std::string_view name : {"start", "end", "step"}) {
    call.require(std::isfinite(call.real(name)), name, "finite");
  }
  const double start = call.real("start");
  const double end = call.real("end");
  const double step = call.real("step");
  require_arange_direction(call, (step > 0 && start <= end) || (step < 0 && start >= end));
  const double length = std::ceil((end - start) / step);
  const double length_in_f32 =
      std::ceil((static_cast<float>(end) - static_cast<float>(start)) / static_cast<float>(step));
  const auto given = static_cast<double>(count);
  call.require(given == length || given == length_in_f32, "out", "of length {}", length);
  return progression_routine(f64, start, step);
}

FOOTHILL_ROUTINE(Arange, {
    .header = "aclnn_arange.h",
    .summary = "out[i] = start + i * step, up to but without end",
    .notes = "The length of out is ceil((end - start) / step), worked out in either f64 or f32. Values "
             "are computed in f64, or exactly if all three scalars are integers.",
    .parameters = {scalar("start", Role::value, kReals), scalar("end", Role::value, kReals),
                   scalar("step", Role::value, kReals), output("out", kFloats | DTypeSet{s32, s64})},
    .plan = [](const Request& call) {
      const int64_t count = call.tensor("out").count;
      call.conform("out", {count});
      const auto is_whole = [&](std::string_view name) {
        return kIntegrals.contains(call.scalar(name).dtype());
      };
      return is_whole("start") && is_whole("end") && is_whole("step")
                 ? plan_integer_arange(call, count)
                 : plan_real_arange(call, count);
    },
})

}  // namespace
}  // namespace foothill::ops
