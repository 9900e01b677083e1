// Operators that give one result for all elements along some axes.
#include <cmath>
#include <limits>

#include "backend/cpu/engines/row_kernels.h"
#include "backend/cpu/engines/rows.h"
#include "ops/routines/summation.h"

namespace foothill::ops {
namespace {

// Moves the reduced axes of `self` to the end, checks `out`, and returns how many they are. No axes
// stands for all.
int move_reduced_axes_last(const Request& call, std::bitset<kMaxRank> reduced, bool keeps_axes) {
  View& self = call.tensor("self");
  if (reduced.none()) reduced.set();
  Shape order;
  Shape result;
  for (int axis = 0; axis < self.rank; ++axis) {
    if (!reduced[axis]) order.push_back(axis);
    if (!reduced[axis] || keeps_axes) result.push_back(reduced[axis] ? 1 : self.shape[axis]);
  }
  call.conform("out", result);
  const int count = self.rank - order.rank();
  for (int axis = 0; axis < self.rank; ++axis) {
    if (reduced[axis]) order.push_back(axis);
  }
  self = permuted(self, order);
  return count;
}

// ---- Sums

template <class T>
void sum_rows_as(Run& run, const View& out, const View& self, int axes, bool averages) {
  const auto& kernels = cpu::kernels_for<cpu::RowKernels>(run.machine);
  const auto fold = [&](const T* values, int64_t count, int64_t) {
    if constexpr (std::is_same_v<T, float>) {
      return kernels.sum(values, count);
    } else {
      return cpu::pairwise_sum(values, count);
    }
  };
  cpu::reduce_rows<T>(run, out, self, axes, fold, std::plus(),
                      [&](auto sum, [[maybe_unused]] int64_t length) {
                        if constexpr (!std::is_integral_v<T>) {
                          if (averages) sum /= static_cast<double>(length);
                        }
                        return sum;
                      });
}

Routine summing_routine(int axes, DType dtype, bool averages) {
  return [=](Run& run) {
    const View& wanted = run["out"];
    const View out = wanted.dtype == dtype ? wanted : run.temporary(dtype, shape_of(wanted));
    const DType working = kNarrowFloats.contains(dtype) ? f32 : widest_summand(dtype);
    const auto sum_rows = working == f32   ? sum_rows_as<float>
                          : working == f64 ? sum_rows_as<double>
                          : working == s64 ? sum_rows_as<WrappingSummand>
                                           : sum_rows_as<ComplexSummand>;
    sum_rows(run, out, summands_of(run, dtype, working), axes, averages);
    run.copy(wanted, out);
  };
}

FOOTHILL_ROUTINE(ReduceSum, {
    .header = "aclnn_reduce_sum.h",
    .summary = "out = sum(self, dims, keepDims, dtype)",
    .notes = "Empty dims stands for all axes. Axes of extent 1 in out are ignored.",
    .parameters = {input("self", kNumbers), integers("dims"), attribute("keepDims", CType::c_bool),
                   attribute("dtype", CType::data_type), output("out", kNumbers)},
    .plan = [](const Request& call) -> Routine {
      const DType dtype = require_dtype_of_out(call);
      const auto reduced = call.axes("dims", call.tensor("self").rank);
      const int axes = move_reduced_axes_last(call, reduced, call.flag("keepDims"));
      return summing_routine(axes, dtype, false);
    },
})

FOOTHILL_ROUTINE(Mean, {
    .header = "aclnn_mean.h",
    .summary = "out = mean(self, dim, keepDim, dtype)",
    .notes = "Empty dim stands for all axes. As in PyTorch, dtype must be floating or complex.",
    .parameters = {input("self", kNumbers - DTypeSet{boolean}), integers("dim"),
                   attribute("keepDim", CType::c_bool), attribute("dtype", CType::data_type),
                   output("out", kFloats | kComplexes)},
    .plan = [](const Request& call) -> Routine {
      const DType dtype = dtype_from_acl(static_cast<int32_t>(call.integer("dtype")));
      call.require((kFloats | kComplexes).contains(dtype), "dtype", "floating or complex");
      call.require_cast(dtype, "out");
      const auto reduced = call.axes("dim", call.tensor("self").rank);
      const int axes = move_reduced_axes_last(call, reduced, call.flag("keepDim"));
      return summing_routine(axes, dtype, true);
    },
})

// ---- Norms

// The greatest or least magnitude, or NaN if there is one.
void run_extreme_norm(Run& run, int axes, bool greatest) {
  const auto merge = [greatest](float a, float b) {
    return std::isnan(b) || (greatest ? b > a : b < a) ? b : a;
  };
  const auto fold = [&](const float* values, int64_t count, int64_t) {
    float best = greatest ? 0 : std::numeric_limits<float>::infinity();
    for (int64_t i = 0; i < count; ++i) best = merge(best, std::abs(values[i]));
    return best;
  };
  cpu::reduce_rows<float>(run, run["out"], run["self"], axes, fold, merge,
                          [](float best, int64_t) { return best; });
}

void run_power_norm(Run& run, int axes, double p) {
  const auto& kernels = cpu::kernels_for<cpu::RowKernels>(run.machine);
  const auto fold = [&](const float* values, int64_t count, int64_t) {
    if (p == 2) return kernels.sum_of_squares(values, count, 0);
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const double size = std::abs(values[i]);
      sum += p == 1 ? size : p == 0 ? static_cast<double>(size != 0) : std::pow(size, p);
    }
    return sum;
  };
  const auto root = [p](double sum, int64_t) {
    return p == 2 ? std::sqrt(sum) : p == 0 ? sum : std::pow(sum, 1 / p);
  };
  cpu::reduce_rows<float>(run, run["out"], run["self"], axes, fold, std::plus(), root);
}

FOOTHILL_ROUTINE(Norm, {
    .header = "aclnn_norm.h",
    .summary = "out = vector_norm(self, pScalar, dim, keepdim)",
    .notes = "Empty dim stands for all axes. A norm of no elements is 0, or inf if pScalar is "
             "negative.",
    .parameters = {input("self", kNarrowFloats),
                   scalar("pScalar", Role::setting, kReals).unconfirmed(), integers("dim"),
                   attribute("keepdim", CType::c_bool), output("out", kNarrowFloats)},
    .plan = [](const Request& call) -> Routine {
      const auto reduced = call.axes("dim", call.tensor("self").rank);
      const int axes = move_reduced_axes_last(call, reduced, call.flag("keepdim"));
      return [axes, p = call.real("pScalar")](Run& run) {
        if (std::isinf(p)) return run_extreme_norm(run, axes, p > 0);
        run_power_norm(run, axes, p);
      };
    },
})

// ---- Positions

template <class T>
void run_arg_max(Run& run) {
  struct Candidate {
    T value;
    int64_t index;
  };
  const auto merge = [](Candidate earlier, Candidate later) {
    const bool is_beaten = !std::isnan(earlier.value) && !(later.value <= earlier.value);
    return is_beaten ? later : earlier;
  };
  const auto fold = [&](const T* values, int64_t count, int64_t first) {
    Candidate best{values[0], first};
    for (int64_t i = 1; i < count; ++i) best = merge(best, {values[i], first + i});
    return best;
  };
  const View& self = run["self"];
  cpu::reduce_rows<T>(run, run["out"], self, std::min(self.rank, 1), fold, merge,
                      [](Candidate best, int64_t) { return best.index; });
}

FOOTHILL_ROUTINE(ArgMax, {
    .header = "aclnn_argmax.h",
    .summary = "out = argmax(self, dim, keepdim)",
    .notes = "The first of equal values wins, and NaN beats every number.",
    .parameters = {input("self", kIntegers | kFloats), attribute("dim", CType::c_int64),
                   attribute("keepdim", CType::c_bool), output("out", {s32, s64})},
    .plan = [](const Request& call) -> Routine {
      const View& self = call.tensor("self");
      const int axis = call.axis("dim", self.rank);
      const int64_t length = self.rank == 0 ? 1 : self.shape[axis];
      call.require(length > 0, "self", "non-empty along axis {}", axis);
      if (length - 1 > INT32_MAX) call.require_dtype("out", s64);
      move_reduced_axes_last(call, std::bitset<kMaxRank>().set(axis), call.flag("keepdim"));
      return kFloats.contains(self.dtype) ? run_arg_max<double> : run_arg_max<int64_t>;
    },
})

}  // namespace
}  // namespace foothill::ops
