// Phase one of every pointwise operator: from a definition and arguments to a task.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/lifetime.h"
#include "ops/checks.h"
#include "ops/definition.h"

namespace foothill::ops {
namespace {

bool holds(DType integer, int64_t value) {
  return Scalar::of<s64>(value).to(integer).to(s64).get<int64_t>() == value;
}

// The narrowest type that holds both the scalar and every value of the tensors' type.
DType exact_comparison_type(DType tensors, const Scalar& scalar) {
  const auto value = scalar.to(s64).get<int64_t>();
  for (const DType type : kComparisonIntegers) {
    const bool holds_tensors =
        type == tensors || tensors == boolean || (size_of(type) > size_of(tensors) && type != u16);
    if (holds_tensors && holds(type, value)) return type;
  }
  return tensors;
}

class PointwiseOperator final : public Operator {
 public:
  PointwiseOperator(Signature signature, const PointwiseDefinition& definition, uint32_t formula)
      : Operator(std::move(signature)), definition_(definition), formula_(formula) {
    for (size_t i = 0; i < parameters().size(); ++i) {
      const Parameter& parameter = parameters()[i];
      const auto place = static_cast<uint8_t>(i);
      if (parameter.is_written()) tensors_.insert(tensors_.begin(), place);
      if (parameter.is_read()) tensors_.push_back(place);
      if (!parameter.is_tensor()) scalars_.push_back(place);
    }
    for (const uint8_t place : tensors_) tensor_parameters_.push_back(&parameters()[place]);
  }

  [[nodiscard]] TaskPtr plan(std::span<const Argument> arguments, const Chip& chip) const override {
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (parameters()[i].is_tensor()) {
        check_tensor(parameters()[i], arguments[i].view, chip);
      } else {
        check_scalar(parameters()[i], arguments[i].scalar, chip);
      }
    }
    auto task = std::make_unique<Task>(std::in_place_type<PointwiseTask>);
    auto& work = std::get<PointwiseTask>(task->work);
    task->op = this;
    work.formula = formula_;
    work.promoted = promoted_type(arguments);
    work.result = definition_.typing == Typing::comparison ? boolean : work.promoted;
    plan_scalars(arguments, work);
    plan_tensors(arguments, work);
    return task;
  }

 private:
  [[nodiscard]] DType promoted_type(std::span<const Argument> arguments) const {
    DType tensors = arguments[tensors_[1]].view.dtype;
    for (size_t i = 2; i < tensors_.size(); ++i) {
      tensors = promote(tensors, arguments[tensors_[i]].view.dtype);
    }
    DType promoted = tensors;
    for (const uint8_t place : scalars_) {
      if (parameters()[place].role != Role::operand) continue;
      const auto& scalar = arguments[place].scalar;
      promoted = promote_with_scalar(promoted, scalar.dtype());
      if (definition_.typing == Typing::comparison && promoted != none &&
          category_of(promoted) == Category::integer) {
        promoted = exact_comparison_type(tensors, scalar);
      }
    }
    if (promoted == none) refuse_promotion(arguments);
    return apply_typing(definition_.typing, promoted);
  }

  [[noreturn]] void refuse_promotion(std::span<const Argument> arguments) const {
    std::vector<std::string> promoted;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = parameters()[i];
      if (parameter.is_read() || parameter.role == Role::operand) {
        const DType dtype =
            parameter.is_read() ? arguments[i].view.dtype : arguments[i].scalar.dtype();
        promoted.push_back(fmt::format("{} {}", parameter.name, name_of(dtype)));
      }
    }
    fail(ACLNN_ERR_PARAM_INVALID,
         "{} have no promoted type. DT_UINT16, DT_UINT32 and DT_UINT64 promote no other type and "
         "to no other type.",
         fmt::to_string(fmt::join(promoted, " and ")));
  }

  void check_coefficient(const Parameter& parameter, DType dtype, DType promoted) const {
    const bool excused = definition_.integer_scales_bool && category_of(dtype) == Category::integer;
    if (!can_cast(dtype, promoted) && !excused) {
      fail(
          ACLNN_ERR_PARAM_INVALID,
          "{} is {} and cannot be cast to {}, the promoted type of the inputs. Its category (bool, "
          "integer, floating, complex) must be no higher than theirs.",
          parameter.name, name_of(dtype), name_of(promoted));
    }
  }

  void plan_scalars(std::span<const Argument> arguments, PointwiseTask& work) const {
    const DefaultFloatMode float_mode;
    const DType working = working_type(work.promoted);
    for (size_t i = 0; i < scalars_.size(); ++i) {
      const Parameter& parameter = parameters()[scalars_[i]];
      const auto& scalar = arguments[scalars_[i]].scalar;
      if (parameter.role == Role::coefficient) {
        check_coefficient(parameter, scalar.dtype(), work.promoted);
        work.scalars[i].assign(scalar, working);
      } else {
        work.scalars[i].assign(scalar.to(work.promoted), working);
      }
    }
    if (definition_.prepare != nullptr) definition_.prepare(work.scalars);
  }

  void plan_tensors(std::span<const Argument> arguments, PointwiseTask& work) const {
    const View& out = arguments[tensors_[0]].view;
    check_output_cast(work.result, *tensor_parameters_[0], out);
    std::array<const View*, kMaxOperands> all_views;
    bool flat = true;
    bool converts = false;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const View& view = arguments[tensors_[i]].view;
      all_views[i] = &view;
      const int64_t offset = view.count == 0 ? 0 : view.offset * size_of(view.dtype);
      work.operands[i] = {view.data, offset, view.dtype, tensors_[i]};
      flat = flat && view.contiguous && (i == 0 || same_shape(view, out));
      converts = converts || view.dtype != (i == 0 ? work.result : work.promoted);
    }
    work.count = out.count;
    work.plain = flat && !converts;
    const std::span<const View* const> views(all_views.data(), tensors_.size());
    if (!flat) check_broadcast(tensor_parameters_, views);
    if (flat || work.count == 0) {
      work.layout.assign_flat(views);
    } else {
      work.layout.assign(views);
    }
  }

  const PointwiseDefinition& definition_;
  uint32_t formula_;
  // Places among the parameters. The tensors are in the order of a task's operands.
  std::vector<uint8_t> tensors_;
  std::vector<uint8_t> scalars_;
  std::vector<const Parameter*> tensor_parameters_;
};

Operator::Signature plain_signature(std::string_view name, const PointwiseDefinition& definition) {
  Operator::Signature signature{fmt::format("aclnn{}", name), definition.header, {}, {}};
  for (const Parameter& parameter : definition.parameters) {
    if (!parameter.name.empty()) signature.parameters.push_back(parameter);
  }
  signature.summary = fmt::format("{} = {}", signature.parameters.back().name, definition.value);
  return signature;
}

Operator::Signature in_place_signature(std::string_view name,
                                       const PointwiseDefinition& definition) {
  Operator::Signature signature = plain_signature(fmt::format("Inplace{}", name), definition);
  const Parameter out = signature.parameters.back();
  signature.parameters.pop_back();
  Parameter& self = signature.parameters.front();
  signature.summary = fmt::format("selfRef = {}, with selfRef as {}", definition.value, self.name);
  self = {.name = "selfRef",
          .role = Role::in_place,
          .dtypes = self.dtypes & out.dtypes,
          .declared_const = definition.in_place == InPlace::const_self,
          .confirmed = self.confirmed && out.confirmed};
  return signature;
}

}  // namespace

const std::vector<FormulaSource>& formula_sources() {
  return immortal<std::vector<FormulaSource>>();
}

uint32_t define_pointwise(FormulaSource source, const PointwiseDefinition& definition) {
  const std::string_view name = source.name;
  const auto formula = static_cast<uint32_t>(formula_sources().size());
  immortal<std::vector<FormulaSource>>().push_back(source);
  register_operator(
      std::make_unique<PointwiseOperator>(plain_signature(name, definition), definition, formula));
  register_operator(std::make_unique<PointwiseOperator>(in_place_signature(name, definition),
                                                        definition, formula));
  return formula;
}

}  // namespace foothill::ops
