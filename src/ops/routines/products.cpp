// Products of floating matrices and vectors.
#include "ops/routines/products.h"

#include "backend/cpu/engines/matmul.h"
#include "core/promotion.h"

namespace foothill::ops {
namespace {

// The batch axes that both operands broadcast to.
Shape product_batches(const Request& call, const View& first, const View& second,
                      std::string_view second_name) {
  Shape batches;
  for (int from_end = std::max(first.rank, second.rank); from_end > 2; --from_end) {
    const int64_t own = from_end <= first.rank ? first.shape[first.rank - from_end] : 1;
    const int64_t other = from_end <= second.rank ? second.shape[second.rank - from_end] : 1;
    if (own != other && own != 1 && other != 1) {
      call.refuse(second_name, "of batch axes that broadcast with those of self, " +
                                   format_dims(first.shape, first.rank));
    }
    batches.push_back(own == 1 ? other : own);
  }
  return batches;
}

// As torch.matmul. It gives the three tensors equal batch axes and two more.
Routine plan_product(const Request& call, std::string_view second_name) {
  check_cube_math_type(call);
  View& first = call.tensor("self");
  View& second = call.tensor(second_name);
  View& out = call.tensor("out");
  const bool has_rows = first.rank > 1;
  const bool has_columns = second.rank > 1;
  const int64_t depth = first.shape[first.rank - 1];
  call.require(second.shape[std::max(second.rank - 2, 0)] == depth, second_name,
               "of {} rows, as self has that many columns", depth);
  const Shape batches = product_batches(call, first, second, second_name);
  const int64_t rows = has_rows ? first.shape[first.rank - 2] : 1;
  const int64_t columns = has_columns ? second.shape[second.rank - 1] : 1;
  Shape shape = batches;
  if (has_rows) shape.push_back(rows);
  if (has_columns) shape.push_back(columns);
  call.require_shape("out", shape);

  if (!has_rows) first = with_new_axis(first, 0);
  if (!has_columns) second = with_new_axis(second, 1);
  if (!has_rows) out = with_new_axis(out, batches.rank());
  if (!has_columns) out = with_new_axis(out, out.rank);
  for (View* operand : {&first, &second}) {
    if (batches.rank() == 0) break;
    Shape whole = batches;
    whole.push_back(operand->shape[operand->rank - 2]);
    whole.push_back(operand->shape[operand->rank - 1]);
    *operand = broadcast_to(*operand, whole);
  }
  return [second_name](Run& run) {
    cpu::multiply_matrices(run, run["out"], run["self"], run[second_name]);
  };
}

template <int kLeastRank, int kMostRank>
Routine plan_product_of_rank(const Request& call) {
  call.require_rank("self", kLeastRank, kMostRank);
  call.require_rank("mat2", kLeastRank, kMostRank);
  return plan_product(call, "mat2");
}

constexpr std::string_view kProductNotes =
    "The three dtypes may differ. Sums are in full f32 under every cubeMathType.";

std::vector<Parameter> product_parameters() {
  return {input("self", kNarrowFloats), input("mat2", kNarrowFloats).or_nz(),
          output("out", kNarrowFloats), kCubeMathType};
}

FOOTHILL_ROUTINE(Mm, {
    .header = "aclnn_mm.h",
    .summary = "out = self @ mat2, of rank 2",
    .notes = kProductNotes,
    .parameters = product_parameters(),
    .plan = plan_product_of_rank<2, 2>,
})

FOOTHILL_ROUTINE(BatchMatMul, {
    .header = "aclnn_batch_matmul.h",
    .summary = "out = self @ mat2, of rank 3",
    .notes = kProductNotes,
    .parameters = product_parameters(),
    .plan = plan_product_of_rank<3, 3>,
})

FOOTHILL_ROUTINE(Matmul, {
    .header = "aclnn_matmul.h",
    .summary = "out = self @ mat2, of rank 1 to 6, whose batch axes broadcast",
    .notes = kProductNotes,
    .parameters = product_parameters(),
    .plan = plan_product_of_rank<1, 6>,
})

FOOTHILL_ROUTINE(Mv, {
    .header = "aclnn_mv.h",
    .summary = "out = self @ vec",
    .parameters = {input("self", {f16, f32}), input("vec", {f16, f32}).like_first(),
                   output("out", {f16, f32}).like_first(), kCubeMathType},
    .plan = [](const Request& call) {
      call.require_rank("self", 2, 2);
      call.require_rank("vec", 1, 1);
      return plan_product(call, "vec");
    },
})

FOOTHILL_ROUTINE(TransMatmulWeight, {
    .header = "aclnn_trans_matmul_weight.h",
    .summary = "mmWeightRef gets the layout that products prefer",
    .notes = "That is the one it has, so no byte changes. Products take it under the label FRACTAL_NZ too. "
             "Its header also has aclnnCalculateMatmulWeightSizeV2.",
    .parameters = {updated("mmWeightRef", kNarrowFloats | DTypeSet{s8})},
    .companions = R"(
/* The elements to allocate for a weight of this shape that is to be converted. */
aclnnStatus aclnnCalculateMatmulWeightSizeV2(
    const aclIntArray* tensorShape, aclDataType dataType, uint64_t* weightTensorSize);
)",
    .plan = [](const Request& call) -> Routine {
      call.require_rank("mmWeightRef", 2, call.tensor("mmWeightRef").dtype == s8 ? 6 : 2);
      return [](Run& /*run*/) {};
    },
})

FOOTHILL_ROUTINE(Ger, {
    .header = "aclnn_ger.h",
    .summary = "out[i, j] = self[i] * vec2[j]",
    .parameters = {input("self", kNumbers - DTypeSet{bf16}), input("vec2", kNumbers - DTypeSet{bf16}),
                   output("out", kNumbers - DTypeSet{bf16})},
    .plan = [](const Request& call) -> Routine {
      call.require_rank("self", 1, 1);
      call.require_rank("vec2", 1, 1);
      const View& self = call.tensor("self");
      const View& vec2 = call.tensor("vec2");
      call.require_shape("out", {self.count, vec2.count});
      call.require_cast(promote(self.dtype, vec2.dtype), "out");
      return [](Run& run) {
        run.apply("Mul", {with_new_axis(run["self"], 1), run["vec2"], run["out"]});
      };
    },
})

}  // namespace
}  // namespace foothill::ops
