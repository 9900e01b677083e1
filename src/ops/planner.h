// Phase one of a pointwise definition, after the checks of each argument by itself.
#pragma once

#include <vector>

#include "ops/call.h"

namespace foothill::ops {

class Planner {
 public:
  // Without a formula, the definition has to forward every call.
  Planner(const PointwiseDefinition& definition, uint32_t formula);

  // The rules that tie one argument's dtype or shape to another's. They hold only for the
  // operator that the client called.
  [[nodiscard]] bool has_agreement_rules() const { return has_agreement_rules_; }
  void check_agreement(const Binding& binding) const;

  [[nodiscard]] TaskPtr plan(const Binding& binding) const;

 private:
  [[nodiscard]] DType promoted_type(const Binding& binding) const;
  [[noreturn]] void refuse_promotion(const Binding& binding, std::string_view cause) const;
  void check_result(const Binding& binding, DType result) const;
  void plan_scalars(const Binding& binding, PointwiseTask& work) const;
  void plan_tensors(const Binding& binding, PointwiseTask& work) const;

  const PointwiseDefinition& definition_;
  uint32_t formula_;
  DTypeSet promoted_types_;
  bool has_agreement_rules_;
  Divisor divisor_;
  // Places among the parameters. The tensors are in the order of a task's operands.
  std::vector<uint8_t> tensors_;
  std::vector<uint8_t> scalars_;
};

// By the name of its definition.
const Planner& find_planner(std::string_view name);

}  // namespace foothill::ops
