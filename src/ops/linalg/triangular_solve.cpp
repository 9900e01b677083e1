// Linear systems whose matrix is triangular.
#include "ops/linalg/matmul.h"

namespace foothill::ops {
namespace {

constexpr DTypeSet kSolvable{f32, f64, c64, c128};

FOOTHILL_OPERATOR(TriangularSolve, {
    .header = "aclnn_triangular_solve.h",
    .summary = "xOut = the solution of A @ xOut = self, for a triangular A",
    .notes = "mOut is all of A, not transposed. "
             "A zero on the diagonal gives infinities or NaN, not an error.",
    .parameters = {input("self", kSolvable), input("A", kSolvable).like_first(), flag("upper"),
                   flag("transpose"), flag("unitriangular"), output("xOut", kSolvable).like_first(),
                   output("mOut", kSolvable).like_first()},
    .not_listed_for = k310B,
    .escapes = {.on_host = true},
    .plan = [](const Call& call) -> Steps {
      call.require_rank("self", 2, kMaxRank);
      call.require_rank("A", 2, kMaxRank);
      const View& self = call.tensor("self");
      const View& a = call.tensor("A");
      const int64_t order = self.shape[self.rank - 2];
      call.require(a.shape[a.rank - 1] == order && a.shape[a.rank - 2] == order, "A",
                   "square, with as many rows as self: {}", order);
      call.require(self.shape[self.rank - 1] <= INT32_MAX, "self", "of at most {} columns",
                   INT32_MAX);
      const bool is_unit = call.flag("unitriangular");
      call.require(!is_unit || self.dtype == f32, "self", "{} if unitriangular is set",
                   name_of(f32));
      Shape shape = broadcast_batches(call, "self", "A");
      shape.push_back(order);
      shape.push_back(self.shape[self.rank - 1]);
      call.require_shape("xOut", shape);
      shape.back() = order;
      call.require_shape("mOut", shape);
      return [is_unit, is_upper = call.flag("upper"),
              transposes = call.flag("transpose")](Encoder& run) {
        const View matrices = run.dense_for(run["mOut"], run["A"].dtype);
        const View x = run.dense_for(run["xOut"], matrices.dtype);
        run.copy(matrices, run["A"]);
        run.copy(x, run["self"]);
        run.on_host(SolveTriangular{x, matrices, is_upper, transposes, is_unit});
        run.copy(run["mOut"], matrices);
        run.copy(run["xOut"], x);
      };
    },
})

}  // namespace
}  // namespace foothill::ops
