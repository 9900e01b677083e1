// The recurrence of gated delta networks, on states that stay where they are.
#pragma once

#include "backend/cpu/run.h"

namespace foothill::cpu {

struct DeltaSequence {
  int64_t begin;  // Its tokens.
  int64_t end;
  int64_t initial_slot;
};

// The views are contiguous f32, but for `states`. All slots lie within that.
struct DeltaRule {
  View query;  // [tokens, key heads, key size], as is the next.
  View key;
  View value;  // [tokens, heads, value size]
  View beta;   // [tokens, heads], as is the next.
  View decay;
  const float* key_decay;  // [tokens, heads, key size], or null.
  View states;             // [slots, heads, value size, key size], bf16 with any strides.
  View out;                // Like `value`.
  std::span<const DeltaSequence> sequences;
  const int32_t* slots;  // Where the state after each token goes.
  float scale;
};

// Sequences that share a slot take effect in order.
void apply_delta_rule(Run& run, const DeltaRule& rule);

}  // namespace foothill::cpu
