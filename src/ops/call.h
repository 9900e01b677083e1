// One call of a pointwise definition, as its `route` sees it.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "ops/definition.h"

namespace foothill::ops {

// An argument under the name and in the place that the client knows.
struct Bound {
  [[nodiscard]] std::string_view name() const { return *known_as; }

  Argument* argument;
  const std::string_view* known_as;
  uint8_t place;
};
using Binding = std::array<Bound, kMaxParameters>;

// Parameters go by the names of the definition, also when its in-place twin was called.
class Call {
 public:
  // What is passed on: a parameter, or a number that becomes a scalar.
  struct Passed {
    Passed(const char* parameter) : name(parameter) {}
    Passed(double value) : number(Scalar::of<f64>(value)) {}
    Passed(int value) : number(Scalar::of<s64>(value)) {}
    Passed(bool value) : number(Scalar::of<boolean>({value})) {}

    std::string_view name;
    Scalar number{};
  };

  Call(const PointwiseDefinition& definition, const Binding& binding)
      : definition_(definition), binding_(binding) {}

  // False for an optional one that is null.
  [[nodiscard]] bool has(std::string_view name) const { return find(name).argument->present; }
  [[nodiscard]] View& tensor(std::string_view name) const { return find(name).argument->view; }

  // Of scalars and attributes.
  [[nodiscard]] Scalar& scalar(std::string_view name) const { return find(name).argument->scalar; }
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name) const;
  // Gives an optional scalar a value if it has none.
  void default_to(std::string_view name, double value) const;
  // The place among `choices` of an integer's value or of a string. Refuses any other.
  [[nodiscard]] int choice(std::string_view name,
                           std::initializer_list<std::string_view> choices) const;

  // Refuses with 161002 unless `holds`: "NAME is VALUE, but must be `expectation`."
  void require(bool holds, std::string_view name, std::string_view expectation) const;

  // Refuses with 161001 if both are null.
  void require_either(std::string_view name, std::string_view other) const;

  // Lets another definition make the task, from one argument for each of its parameters. Its rules
  // apply, but for its dtype lists, like_first and Shapes::equal; messages keep the client's names.
  void forward(std::string_view target, std::initializer_list<Passed> arguments);
  // Combines the members of a list from the left, with a definition of two inputs and an output.
  void fold(std::string_view target, std::string_view list, std::string_view out);

  // Null unless the call was handed on.
  TaskPtr task;

 private:
  [[nodiscard]] const Bound& find(std::string_view name) const;

  const PointwiseDefinition& definition_;
  const Binding& binding_;
};

}  // namespace foothill::ops
