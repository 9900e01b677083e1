// From a definition to the operators that clients see: itself and its in-place twin.
#include <algorithm>
#include <unordered_map>

#include "core/lifetime.h"
#include "ops/checks.h"
#include "ops/planner.h"

namespace foothill::ops {
namespace {

struct Definitions {
  std::unordered_map<std::string_view, Planner> planners;
  std::vector<FormulaSource> formulas;  // By number.
};

class PointwiseOperator final : public Operator {
 public:
  // `places` gives, for each parameter of the definition, the signature's that supplies it.
  PointwiseOperator(Signature signature, const Planner& planner, std::vector<uint8_t> places)
      : Operator(std::move(signature)), planner_(planner), places_(std::move(places)) {}

  [[nodiscard]] TaskPtr plan(std::span<Argument> arguments, const Chip& chip) const override {
    const Parameter* const all = parameters().data();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!is_plainly_valid(all[i], arguments[i], chip)) check_argument(all[i], arguments[i], chip);
    }
    Binding binding;
    Bound* bound = binding.data();
    for (const uint8_t place : places_) *bound++ = {&arguments[place], &all[place].name, place};
    if (planner_.has_agreement_rules()) planner_.check_agreement(binding);
    TaskPtr task = planner_.plan(binding);
    task->op = this;
    return task;
  }

 private:
  const Planner& planner_;
  std::vector<uint8_t> places_;
};

void register_operators(std::string_view name, const PointwiseDefinition& definition,
                        const Planner& planner) {
  Operator::Signature signature{
      fmt::format("aclnn{}", name), definition.header, {}, {}, definition.not_listed_for};
  std::vector<uint8_t> places;
  for (const Parameter& parameter : definition.parameters) {
    if (parameter.name.empty()) continue;
    places.push_back(places.size());
    signature.parameters.push_back(parameter);
  }
  const Parameter out = *std::ranges::find_if(signature.parameters, &Parameter::is_written);
  signature.summary = fmt::format("{} = {}", out.name, definition.value);
  register_operator(std::make_unique<PointwiseOperator>(signature, planner, places));

  const Twin& twin = definition.in_place;
  if (twin.self.empty()) return;
  signature.name = fmt::format("aclnnInplace{}", name);
  signature.not_listed_for |= twin.not_listed_for;
  signature.parameters.pop_back();
  places.back() = 0;
  Parameter& self = signature.parameters.front();
  signature.summary = fmt::format("{} = {}", twin.self, definition.value);
  if (twin.self != self.name)
    signature.summary += fmt::format(", with {} as {}", twin.self, self.name);
  self = {.name = twin.self,
          .role = Role::in_place,
          .dtypes = self.dtypes & out.dtypes,
          .declared_const = twin.declared_const,
          .confirmed = self.confirmed && out.confirmed};
  for (Parameter& parameter : signature.parameters)
    parameter.dtypes = parameter.dtypes - twin.lacks;
  register_operator(std::make_unique<PointwiseOperator>(signature, planner, places));
}

}  // namespace

uint32_t formula_number(std::string_view name) {
  auto& formulas = immortal<Definitions>().formulas;
  // Searched from the end, since a family's passes follow each other.
  const auto found =
      std::ranges::find(formulas.rbegin(), formulas.rend(), name, &FormulaSource::name);
  if (found != formulas.rend()) return formulas.rend() - found - 1;
  formulas.push_back({name});
  return formulas.size() - 1;
}

const FormulaSource& formula_source(uint32_t formula) {
  return immortal<Definitions>().formulas[formula];
}

const Planner& find_planner(std::string_view name) {
  return immortal<Definitions>().planners.at(name);
}

bool define_pointwise(std::string_view name, const PointwiseDefinition& definition,
                      const FormulaSource& source) {
  auto& all = immortal<Definitions>();
  const uint32_t formula = source.name.empty() ? 0 : formula_number(name);
  if (!source.name.empty()) all.formulas[formula] = source;
  const auto [entry, is_new] = all.planners.try_emplace(name, definition, formula);
  if (!is_new) fail(ACLNN_ERR_INNER_KEY_CONFLICT, "{} is defined twice.", name);
  if (!definition.header.empty()) register_operators(name, definition, entry->second);
  return true;
}

}  // namespace foothill::ops
