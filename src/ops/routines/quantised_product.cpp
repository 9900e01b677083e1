#include "backend/cpu/engines/matmul.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

// torch_npu packs eight 4-bit elements into each s32, along the axis that has no gaps.
void unpack_weight_words(const Request& call, int64_t depth) {
  constexpr int64_t kInWord = 8;
  View& weight = call.tensor("weight");
  if (weight.dtype != s32) return;
  const int packed = weight.shape[0] == depth ? 1 : 0;
  call.require(weight.strides[packed] == 1 || weight.shape[packed] == 1, "weight",
               "without gaps along the axis in which its s32 hold eight 4-bit elements each");
  Shape shape = shape_of(weight);
  Shape strides{1, 1};
  shape[packed] = saturating_multiply(shape[packed], kInWord);
  if (shape[1 - packed] > 1)
    strides[1 - packed] = saturating_multiply(weight.strides[1 - packed], kInWord);
  weight = View::make(shape, strides, saturating_multiply(weight.offset, kInWord), ACL_INT4,
                      weight.format, weight.data);
  call.require(!weight.oversized, "weight", "smaller than 2^48 elements");
}

// One for all, one for each column, or one for each group and column.
void spread_antiquant(const Request& call, std::string_view name, int64_t groups, int64_t columns) {
  if (!call.has(name)) return;
  View& view = call.tensor(name);
  if (view.count == 1 && groups == 1) {
    view = restrided(view, {1, columns}, {0, 0});
  } else {
    call.conform(name, {groups, columns});
  }
}

Routine plan_quantised_product(const Request& call) {
  call.require_rank("x", 2, 2);
  call.require_rank("weight", 2, 2);
  const View& x = call.tensor("x");
  const int64_t depth = x.shape[1];
  unpack_weight_words(call, depth);
  const View& weight = call.tensor("weight");
  call.require(weight.shape[0] == depth, "weight", "of {} rows, as x has that many columns", depth);
  const int64_t columns = weight.shape[1];
  call.require_shape("y", {x.shape[0], columns});
  call.require_range("antiquantGroupSize", 0, INT64_MAX);
  const int64_t given = call.integer("antiquantGroupSize");
  const int64_t group_size = given != 0 ? given : std::max<int64_t>(depth, 1);
  const int64_t groups = given != 0 ? divide_up(depth, given) : 1;
  spread_antiquant(call, "antiquantScale", groups, columns);
  spread_antiquant(call, "antiquantOffsetOptional", groups, columns);
  if (call.has("biasOptional")) call.conform("biasOptional", {columns});

  return [group_size](Run& run) {
    const View* const offsets =
        run.has("antiquantOffsetOptional") ? &run["antiquantOffsetOptional"] : nullptr;
    const cpu::QuantisedMatrix weights{run["weight"], run["antiquantScale"], offsets, group_size};
    const View& y = run["y"];
    if (!run.has("biasOptional")) return cpu::multiply_matrices(run, y, run["x"], weights);
    const View sums = run.temporary(f32, shape_of(y));
    cpu::multiply_matrices(run, sums, run["x"], weights);
    run.apply("Add", {sums, run["biasOptional"], 1, y});
  };
}

FOOTHILL_ROUTINE(WeightQuantBatchMatmulV2, {
    .header = "aclnn_weight_quant_batch_matmul_v2.h",
    .summary = "y = x @ ((weight + antiquantOffset) * antiquantScale) + bias",
    .notes = "Scales and offsets are one in all, one for each column, or one for each group of rows and column. "
             "An s32 weight holds eight s4. A quantised y is left out.",
    .parameters = {input("x", {f16, bf16}), input("weight", {s8, s32}).or_int4().or_nz(),
                   input("antiquantScale", {f16, bf16}).like_first(),
                   input("antiquantOffsetOptional", {f16, bf16}).like_first().optional(),
                   input("quantScaleOptional", {}).left_out(), input("quantOffsetOptional", {}).left_out(),
                   input("biasOptional", kNarrowFloats).unconfirmed().optional(),
                   attribute("antiquantGroupSize", CType::c_int),
                   output("y", {f16, bf16}).like_first().as_const()},
    .plan = plan_quantised_product,
})

}  // namespace
}  // namespace foothill::ops
