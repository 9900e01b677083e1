#include "ops/call.h"

#include <fmt/ranges.h>

#include "ops/checks.h"
#include "ops/planner.h"

namespace foothill::ops {

const Bound& Call::find(std::string_view name) const {
  for (size_t i = 0; i < kMaxParameters; ++i) {
    if (definition_.parameters[i].name == name) return binding_[i];
  }
  fail(ACLNN_ERR_INNER, "the definition has no parameter {}.", name);
}

double Call::real(std::string_view name) const { return scalar(name).to(f64).get<double>(); }

int64_t Call::integer(std::string_view name) const { return scalar(name).to(s64).get<int64_t>(); }

void Call::default_to(std::string_view name, double value) const {
  if (has(name)) return;
  scalar(name) = Scalar::of<f64>(value);
  find(name).argument->present = true;
}

int Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const char* const text = find(name).argument->text;
  std::vector<std::string> allowed;
  for (const std::string_view candidate : choices) {
    const auto place = static_cast<int>(allowed.size());
    if (text != nullptr ? candidate == text : integer(name) == place) return place;
    allowed.push_back(text != nullptr ? fmt::format("\"{}\"", candidate)
                                      : fmt::format("{} ({})", place, candidate));
  }
  fail(ACLNN_ERR_PARAM_INVALID, "{} is {}, but must be {}.", find(name).name(),
       text != nullptr ? fmt::format("\"{:.80}\"", text) : std::to_string(integer(name)),
       fmt::to_string(fmt::join(allowed, " or ")));
}

void Call::require(bool holds, std::string_view name, std::string_view expectation) const {
  if (holds) return;
  const Bound& bound = find(name);
  const bool is_tensor = definition_.parameters[&bound - binding_.data()].type == CType::tensor;
  const View& view = bound.argument->view;
  const std::string value =
      is_tensor ? fmt::format("{} {}", name_of(view.dtype), format_dims(view.shape, view.rank))
                : fmt::to_string(real(name));
  fail(ACLNN_ERR_PARAM_INVALID, "{} is {}, but must be {}.", bound.name(), value, expectation);
}

void Call::require_either(std::string_view name, std::string_view other) const {
  if (has(name) || has(other)) return;
  fail(ACLNN_ERR_PARAM_NULLPTR, "{} and {} are both null, but one must be given.", name, other);
}

void Call::forward(std::string_view target, std::initializer_list<Passed> arguments) {
  static constexpr std::string_view kConstant = "a constant";
  std::array<Argument, kMaxParameters> numbers;
  Binding passed{};
  size_t place = 0;
  for (const Passed& argument : arguments) {
    if (argument.name.empty()) {
      numbers[place].scalar = argument.number;
      numbers[place].text = nullptr;
      numbers[place].present = true;
      passed[place] = {&numbers[place], &kConstant, 0};
    } else {
      passed[place] = find(argument.name);
    }
    ++place;
  }
  task = find_planner(target).plan(passed);
}

// Each step is planned as if it made the whole output, so its inputs are stretched to that first.
void Call::fold(std::string_view target, std::string_view list, std::string_view out) {
  const Bound& members = find(list);
  const Bound& output = find(out);
  const std::span views(members.argument->members, members.argument->member_count);
  std::vector<const View*> all{&output.argument->view};
  std::vector<std::string> names{std::string(output.name())};
  for (const View& view : views) {
    all.push_back(&view);
    names.push_back(fmt::format("{}[{}]", members.name(), all.size() - 2));
  }
  const std::vector<std::string_view> labels(names.begin(), names.end());
  check_broadcast(labels, all, false);

  FoldTask work;
  const auto add_step = [&](std::string_view name, std::initializer_list<size_t> inputs) {
    std::array<Argument, 2> stretched;
    Binding binding{};
    size_t place = 0;
    for (const size_t input : inputs) {
      stretched[place].present = true;
      stretched[place].view = all[input]->stretched_to(*all[0]);
      binding[place] = {&stretched[place], &labels[input],
                        input == 0 ? output.place : members.place};
      ++place;
    }
    binding[place] = output;
    auto& step =
        work.steps.emplace_back(std::get<PointwiseTask>(find_planner(name).plan(binding)->work));
    place = 0;
    for (const size_t input : inputs) step.operands[++place].member = input == 0 ? 0 : input - 1;
  };
  if (views.size() == 1) add_step("Copy", {1});
  for (size_t next = 2; next <= views.size(); ++next) {
    add_step(target, {next == 2 ? size_t{1} : 0, next});
  }
  require(work.steps.size() == 1 || !work.steps[0].layout.output_overlaps_itself, out,
          "a view whose elements are distinct, since it holds the result so far");
  task = make_task(std::move(work));
}

}  // namespace foothill::ops
