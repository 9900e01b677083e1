// An operator as data, for the tests of the engine. These are the operators whose every bit is
// specified; tests/parity describes all, and fails if one is missing.
#pragma once

#include <functional>
#include <span>

#include "aclnn/aclnn_base.h"
#include "operators/number.h"

namespace foothill::test {

struct ScalarValue {
  Type type;
  Number value;
};

// The handles of one call. `out` is unused in place.
struct Handles {
  std::vector<aclTensor*> inputs;
  aclScalar* scalar;
  aclTensor* out;
};

struct EntryPoints {
  std::function<aclnnStatus(const Handles&, uint64_t*, aclOpExecutor**)> phase_one;
  aclnnStatus (*phase_two)(void*, uint64_t, aclOpExecutor*, aclrtStream);
};

// What a formula gets for one element.
struct Operands {
  std::span<const Number> inputs;  // Already converted to `promoted`.
  ScalarValue scalar;              // As the caller gave it.
  Type promoted;
  bool fused;  // Whether the instruction set has a fused multiply-add.
};

struct Description {
  std::string name;  // Without "aclnn".
  EntryPoints plain;
  EntryPoints in_place;
  std::vector<std::string> parameter_names;  // The inputs, the scalar and the output.
  std::vector<Types> input_types;
  Types scalar_types;
  Types output_types;
  // From the promoted type of the tensors. No value means that the call is refused.
  std::optional<Type> (*promote)(Type tensors, Type scalar);
  bool gives_bool = false;
  // Before the rounding to the promoted type.
  Number (*formula)(const Operands&);
};

const std::vector<Description>& descriptions();
const Description& description(std::string_view name);

}  // namespace foothill::test
