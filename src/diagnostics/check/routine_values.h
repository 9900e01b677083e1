// The check of values for an operator that is not pointwise. Any input element may reach any output
// element, so it judges whole tensors.
#pragma once

#include "diagnostics/check/values.h"

namespace foothill::diagnostics {

class RoutineValueCheck {
 public:
  // What nothing has written of a sparse input, and so says nothing about the result.
  struct Holes {
    ArgumentName input;
    std::vector<Span> runs;  // Rising, and counted from its first element.
  };

  // Before the task runs, since it may overwrite its inputs.
  RoutineValueCheck(const Task& task, const std::vector<Holes>& holes);

  // Afterwards: the first element that is not finite, if all inputs and scalars were.
  [[nodiscard]] std::optional<ValueCheck::Fault> find_fault() const;

 private:
  std::vector<Plan::Tensor> outputs_;  // Empty if an input was not finite.
};

}  // namespace foothill::diagnostics
