#include "backend/cpu/engines/attention.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

enum class AttentionLayout : uint8_t { bsh, bsnd, bnsd };

// Of the inputs, and of the output.
std::pair<AttentionLayout, AttentionLayout> attention_layouts(const Request& call) {
  using enum AttentionLayout;
  const std::string_view name = call.text("inputLayout");
  if (name == "BSH") return {bsh, bsh};
  if (name == "BSND") return {bsnd, bsnd};
  if (name == "BNSD") return {bnsd, bnsd};
  if (name == "BNSD_BSND") return {bnsd, bsnd};
  call.refuse("inputLayout", "BSH, BSND, BNSD or BNSD_BSND");
}

// As [batch, head, position, element].
View by_head(const View& view, AttentionLayout layout, int64_t heads) {
  if (layout == AttentionLayout::bnsd) return view;
  return transposed(
      layout == AttentionLayout::bsh ? split_axis(view, 2, view.shape[2] / heads) : view, 1, 2);
}

View checked_by_head(const Request& call, std::string_view name, AttentionLayout layout,
                     int64_t heads) {
  const View& view = call.tensor(name);
  const int rank = layout == AttentionLayout::bsh ? 3 : 4;
  call.require_rank(name, rank, rank);
  const int64_t extent = view.shape[layout == AttentionLayout::bnsd ? 1 : 2];
  call.require(
      rank == 3 ? extent % heads == 0 && extent != 0 : extent == heads && view.shape[3] != 0, name,
      "of {} heads that are not empty, in the layout {}", heads, call.text("inputLayout"));
  return by_head(view, layout, heads);
}

// It may be larger than the scores, and have 1 for the batch or the head.
void fit_to_scores(const Request& call, std::string_view name, const Shape& scores) {
  if (!call.has(name)) return;
  call.require_rank(name, 2, 4);
  View view = call.tensor(name);
  // With one query, two axes are the batch and the key.
  if (view.rank == 2)
    view = with_new_axis(view, scores[2] == 1 && view.shape[0] == scores[0] ? 1 : 0);
  if (view.rank == 3) view = with_new_axis(view, 1);
  const auto broadcasts = [&](int axis) {
    return view.shape[axis] == 1 || view.shape[axis] == scores[axis];
  };
  if (!broadcasts(0) || !broadcasts(1) || view.shape[2] < scores[2] || view.shape[3] < scores[3]) {
    call.refuse(name, "of a shape that covers the scores, " + format_dims(scores));
  }
  call.tensor(name) = broadcast_to(sliced(sliced(view, 2, 0, scores[2]), 3, 0, scores[3]), scores);
}

std::vector<int64_t> sequence_lengths(const Request& call, std::string_view name, int64_t batches,
                                      int64_t limit) {
  const std::span<const int64_t> given = call.integers(name);
  if (given.empty()) return {};
  const auto fits = [&](int64_t length) { return length >= 0 && length <= limit; };
  call.require(
      (given.size() == 1 || std::ssize(given) >= batches) && std::ranges::all_of(given, fits), name,
      "one length or {}, each from 0 to {}", batches, limit);
  return {given.begin(), given.end()};
}

// The modes with a window of their own get a fixed triangle as their mask, which adds nothing.
cpu::Attention::Window attention_window(const Request& call, bool& uses_mask) {
  call.require_range("sparseMode", 0, 3);
  const int64_t mode = call.integer("sparseMode");
  call.require(mode == 0 || call.has("attenMaskOptional"), "attenMaskOptional",
               "given unless sparseMode is 0");
  uses_mask = mode < 2 && call.has("attenMaskOptional");
  if (mode >= 2) return {.after = 0, .is_from_end = mode == 3};
  if (mode == 1 || !uses_mask) return {};
  const auto tokens = [&](std::string_view name) {
    return std::clamp(call.integer(name), -kMaxViewBytes, kMaxViewBytes);
  };
  return {tokens("preTokens"), tokens("nextTokens")};
}

Routine plan_fused_attention(const Request& call) {
  const auto [layout, out_layout] = attention_layouts(call);
  call.require_range("numHeads", 1, INT64_MAX);
  const int64_t heads = call.integer("numHeads");
  const int64_t key_heads =
      call.integer("numKeyValueHeads") == 0 ? heads : call.integer("numKeyValueHeads");
  call.require(key_heads > 0 && heads % key_heads == 0, "numKeyValueHeads",
               "0 or a divisor of numHeads, {}", heads);
  call.require_range("innerPrecise", 0, 3);
  for (const std::string_view name : {"key", "value"}) {
    call.require(call.list(name).size() == 1, name,
                 "a list of one tensor, since Foothill lacks the mode with one for each batch");
  }
  const View query = checked_by_head(call, "query", layout, heads);
  const View key = checked_by_head(call, "key", layout, key_heads);
  const View value = checked_by_head(call, "value", layout, key_heads);
  const View out = checked_by_head(call, "attentionOut", out_layout, heads);
  const Shape scores{query.shape[0], heads, query.shape[2], key.shape[2]};
  call.require(key.shape[0] == scores[0] && key.shape[3] == query.shape[3], "key",
               "of the query's {} batches and head size {}", scores[0], query.shape[3]);
  call.require(value.shape[0] == scores[0] && value.shape[2] == scores[3], "value",
               "of the key's {} batches and {} positions", scores[0], scores[3]);
  call.require(shape_of(out) == Shape{scores[0], heads, scores[2], value.shape[3]}, "attentionOut",
               "of {} batches, {} positions and head size {}", scores[0], scores[2],
               value.shape[3]);
  call.tensor("query") = query;
  call.tensor("attentionOut") = out;

  bool uses_mask = false;
  const cpu::Attention::Window window = attention_window(call, uses_mask);
  fit_to_scores(call, "pseShiftOptional", scores);
  if (uses_mask) fit_to_scores(call, "attenMaskOptional", scores);
  const bool gives_sums = call.flag("softmaxLseFlag");
  if (gives_sums) {
    call.require(call.has("softmaxLse"), "softmaxLse", "given when softmaxLseFlag is set");
    call.conform("softmaxLse", {scores[0], heads, scores[2]});
  } else if (call.has("softmaxLse")) {
    call.tensor("softmaxLse") = dense_view(nullptr, f32, {0});
  }

  return [=, layout = layout, scale = static_cast<float>(call.real("scaleValue")),
          query_lengths = sequence_lengths(call, "actualSeqLengthsOptional", scores[0], scores[2]),
          key_lengths = sequence_lengths(call, "actualSeqLengthsKvOptional", scores[0], scores[3])](
             Run& run) {
    const auto if_used = [&](std::string_view name, bool is_used) {
      return is_used ? std::optional(run[name]) : std::nullopt;
    };
    cpu::attend(run, {.out = run["attentionOut"],
                      .query = run["query"],
                      .key = by_head(run["key"], layout, key_heads),
                      .value = by_head(run["value"], layout, key_heads),
                      .scale = scale,
                      .shift = if_used("pseShiftOptional", run.has("pseShiftOptional")),
                      .mask = if_used("attenMaskOptional", uses_mask),
                      .window = window,
                      .query_lengths = query_lengths,
                      .key_lengths = key_lengths,
                      .log_sums = if_used("softmaxLse", gives_sums)});
  };
}

constexpr Parameter absent_tensor(std::string_view name) { return input(name, {}).left_out(); }
constexpr Parameter long_attribute(std::string_view name) {
  return attribute(name, CType::c_int64);
}

FOOTHILL_ROUTINE(FusedInferAttentionScoreV2, {
    .header = "aclnn_fused_infer_attention_score_v2.h",
    .summary = "attentionOut = softmax(scaleValue * query @ key.T + pseShift) @ value, for each head",
    .notes = "Layouts BSH, BSND, BNSD and BNSD_BSND; sparseMode 0 to 3; lists of one tensor. Quantisation, paging, "
             "padding and shared prefixes are left out. A query that sees no key gives zeros, and a softmaxLse of -inf.",
    .parameters = {
        input("query", {f16, bf16}), input_list("key", {f16, bf16}).like_first().sparse(),
        input_list("value", {f16, bf16}).like_first().sparse(),
        input("pseShiftOptional", {f16, bf16}).like_first().optional(),
        input("attenMaskOptional", {boolean, u8, s8}).unconfirmed().optional(),
        integers("actualSeqLengthsOptional").optional(), integers("actualSeqLengthsKvOptional").optional(),
        absent_tensor("deqScale1Optional"), absent_tensor("quantScale1Optional"),
        absent_tensor("deqScale2Optional"), absent_tensor("quantScale2Optional"),
        absent_tensor("quantOffset2Optional"), absent_tensor("antiquantScaleOptional"),
        absent_tensor("antiquantOffsetOptional"), absent_tensor("blockTableOptional"),
        absent_tensor("queryPaddingSizeOptional"), absent_tensor("kvPaddingSizeOptional"),
        absent_tensor("keyAntiquantScaleOptional"), absent_tensor("keyAntiquantOffsetOptional"),
        absent_tensor("valueAntiquantScaleOptional"), absent_tensor("valueAntiquantOffsetOptional"),
        absent_tensor("keySharedPrefixOptional"), absent_tensor("valueSharedPrefixOptional"),
        integers("actualSharedPrefixLenOptional").left_out(), long_attribute("numHeads"),
        attribute("scaleValue", CType::c_double), long_attribute("preTokens"), long_attribute("nextTokens"),
        attribute("inputLayout", CType::string), long_attribute("numKeyValueHeads"),
        long_attribute("sparseMode"), long_attribute("innerPrecise"), long_attribute("blockSize"),
        long_attribute("antiquantMode"), attribute("softmaxLseFlag", CType::c_bool),
        long_attribute("keyAntiquantMode"), long_attribute("valueAntiquantMode"),
        output("attentionOut", {f16, bf16}).like_first().as_const(),
        output("softmaxLse", {f32}).optional().as_const()},
    .plan = plan_fused_attention,
})

}  // namespace
}  // namespace foothill::ops
