#include "acl/error_codes/rt_error_codes.h"
#include "backend/cpu/engines/delta_rule.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

// A vector of s32 on the device, whose entries are checked as they are read.
class DeltaRuleIndices {
 public:
  DeltaRuleIndices(Run& run, std::string_view name)
      : name_(name),
        values_(run.has(name)
                    ? reinterpret_cast<const int32_t*>(first_element(run.dense(run[name], s32)))
                    : nullptr) {}

  [[nodiscard]] const int32_t* data() const { return values_; }

  void require_within(int64_t position, int64_t low, int64_t high) const {
    if (values_[position] >= low && values_[position] <= high) return;
    fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "{}[{}] is {}, but must be from {} to {}.", name_,
         position, values_[position], low, high);
  }

  [[nodiscard]] int64_t at(int64_t position, int64_t low, int64_t high) const {
    require_within(position, low, high);
    return values_[position];
  }

 private:
  std::string_view name_;
  const int32_t* values_;
};

// Those that have tokens.
std::vector<cpu::DeltaSequence> read_delta_sequences(Run& run, const DeltaRuleIndices& slots) {
  const DeltaRuleIndices lengths(run, "actualSeqLengths");
  const DeltaRuleIndices accepted(run, "numAcceptedTokens");
  const int64_t tokens = run["value"].shape[0];
  const int64_t last_slot = run["stateRef"].shape[0] - 1;
  const int64_t count = run["actualSeqLengths"].count;
  std::vector<cpu::DeltaSequence> sequences;
  int64_t begin = 0;
  for (int64_t sequence = 0; sequence < count; ++sequence) {
    const int64_t length = lengths.at(sequence, 0, tokens - begin);
    if (length == 0) continue;
    const int64_t end = begin + length;
    for (int64_t token = begin; token < end; ++token) slots.require_within(token, 0, last_slot);
    const int64_t taken = accepted.data() == nullptr ? 1 : accepted.at(sequence, 1, length);
    sequences.push_back({begin, end, slots.data()[begin + taken - 1]});
    begin = end;
  }
  return sequences;
}

void run_gated_delta_rule(Run& run, float scale) {
  const DeltaRuleIndices slots(run, "ssmStateIndices");
  const std::vector<cpu::DeltaSequence> sequences = read_delta_sequences(run, slots);
  const auto exponential = [&](std::string_view name, const Shape& shape) {
    const View factors = run.temporary(f32, shape);
    if (run.has(name)) {
      run.apply("Exp", {run[name], factors});
    } else {
      run.fill(factors, Scalar::of<f32>(1));
    }
    return factors;
  };
  const std::byte* const key_decay =
      run.has("gk") ? first_element(exponential("gk", shape_of(run["gk"]))) : nullptr;
  const View out = run.temporary(f32, shape_of(run["out"]));
  run.fill(out, Scalar::of<f32>(0));
  cpu::apply_delta_rule(run, {.query = run.dense(run["query"], f32),
                              .key = run.dense(run["key"], f32),
                              .value = run.dense(run["value"], f32),
                              .beta = run.dense(run["beta"], f32),
                              .decay = exponential("g", shape_of(run["beta"])),
                              .key_decay = reinterpret_cast<const float*>(key_decay),
                              .states = run["stateRef"],
                              .out = out,
                              .sequences = sequences,
                              .slots = slots.data(),
                              .scale = scale});
  run.copy(run["out"], out);
}

FOOTHILL_ROUTINE(RecurrentGatedDeltaRule, {
    .header = "aclnn_recurrent_gated_delta_rule.h",
    .summary = "for each token: S = exp(g) * S * exp(gk); S += beta * outer(value - S @ key, "
               "key); out = scaleValue * S @ query",
    .notes = "A sequence starts from the slot of its last accepted token, keeps S in f32, and "
             "stores it in the slot of each token. Tokens after the last sequence get zeros.",
    .parameters = {input("query", {bf16}).unconfirmed(), input("key", {bf16}).unconfirmed(),
                   input("value", {bf16}).unconfirmed(), input("beta", {bf16}).unconfirmed(),
                   updated("stateRef", {bf16}).unconfirmed().sparse(),
                   input("actualSeqLengths", {s32}).unconfirmed(),
                   input("ssmStateIndices", {s32}).unconfirmed(),
                   input("g", {f32}).unconfirmed().optional(),
                   input("gk", {f32}).unconfirmed().optional(),
                   input("numAcceptedTokens", {s32}).unconfirmed().optional(),
                   attribute("scaleValue", CType::c_float), output("out", {bf16}).unconfirmed()},
    .plan = [](const Request& call) -> Routine {
      call.require_rank("query", 3, 3);
      call.require_rank("value", 3, 3);
      call.require_rank("stateRef", 4, 4);
      call.require_rank("actualSeqLengths", 1, 1);
      const Shape keys = shape_of(call.tensor("query"));
      const int64_t tokens = keys[0];
      const int64_t heads = call.tensor("value").shape[1];
      const int64_t value_size = call.tensor("value").shape[2];
      call.require(keys[1] >= 1 && keys[2] >= 1, "query", "of at least one head that is not empty");
      call.require(heads % keys[1] == 0, "value", "of a multiple of query's {} heads", keys[1]);
      call.require_shape("key", keys);
      call.require_shape("value", {tokens, heads, value_size});
      call.require_shape("out", {tokens, heads, value_size});
      call.require_shape("beta", {tokens, heads});
      const int64_t slots = call.tensor("stateRef").shape[0];
      call.require_shape("stateRef", {slots, heads, value_size, keys[2]});
      call.require_shape("ssmStateIndices", {tokens});
      if (call.has("g")) call.require_shape("g", {tokens, heads});
      if (call.has("gk")) call.require_shape("gk", {tokens, heads, keys[2]});
      if (call.has("numAcceptedTokens")) {
        call.require_shape("numAcceptedTokens", shape_of(call.tensor("actualSeqLengths")));
      }
      const auto scale = static_cast<float>(call.real("scaleValue"));
      return [scale](Run& run) { run_gated_delta_rule(run, scale); };
    },
})

}  // namespace
}  // namespace foothill::ops
