// The words in which a file under families/ defines a pointwise operator.
#pragma once

#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "core/operator.h"
#include "core/promotion.h"

namespace foothill::ops {

using enum DType;

inline constexpr DTypeSet kIntegers{u8, s8, s16, s32, s64};
inline constexpr DTypeSet kFloats{f16, bf16, f32, f64};
inline constexpr DTypeSet kReals = DTypeSet{boolean} | kIntegers | kFloats;
inline constexpr DTypeSet kNumbers = kReals | DTypeSet{c64, c128};

// Dtype lists are those of the newest chips; ChipFamily::supported derives the others.
constexpr Parameter input(std::string_view name, DTypeSet dtypes) {
  return {name, Role::input, dtypes};
}
constexpr Parameter operand(std::string_view name, DTypeSet dtypes) {
  return {name, Role::operand, dtypes};
}
constexpr Parameter coefficient(std::string_view name, DTypeSet dtypes) {
  return {name, Role::coefficient, dtypes};
}
constexpr Parameter output(std::string_view name, DTypeSet dtypes) {
  return {name, Role::output, dtypes, false};
}

// How the promoted type and the result type follow from the arguments.
enum class Typing : uint8_t {
  arithmetic,  // The result has the promoted type.
  floating,    // The same, after bool and integers have become f32.
  comparison,  // The result is bool, and an integer scalar is never wrapped.
};

// The aclnnInplace twin, whose selfRef stands for the first input and the output.
enum class InPlace : uint8_t { mutable_self, const_self };

struct PointwiseDefinition {
  std::string_view header;
  std::string_view value;  // What the output becomes, for the header and the reference.
  std::array<Parameter, kMaxParameters> parameters;  // In the order of the C signature.
  Typing typing = Typing::arithmetic;
  InPlace in_place = InPlace::mutable_self;
  // Lets bool tensors take an integer coefficient, as true or false.
  bool integer_scales_bool = false;
  // Work that depends only on scalars, done once in phase one. It gets them in the working
  // type, and leaves what the formula takes.
  void (*prepare)(Scalars& scalars) = nullptr;
};

constexpr int input_count(const PointwiseDefinition& definition) {
  int count = 0;
  for (const Parameter& parameter : definition.parameters) {
    count += !parameter.name.empty() && parameter.is_read() ? 1 : 0;
  }
  return count;
}

constexpr DType apply_typing(Typing typing, DType promoted) {
  const bool integral = promoted != none && category_of(promoted) <= Category::integer;
  return typing == Typing::floating && integral ? f32 : promoted;
}

// The types in which an integer tensor is compared with an integer scalar, narrowest first.
inline constexpr std::array kComparisonIntegers{u8, s8, s16, u16, s32, s64};

// Every promoted type that a call can have, and so needs a kernel.
constexpr DTypeSet promoted_types(const PointwiseDefinition& definition) {
  DTypeSet types = definition.parameters[0].dtypes;
  for (const Parameter& parameter : definition.parameters) {
    if (parameter.name.empty() || (!parameter.is_read() && parameter.role != Role::operand)) {
      continue;
    }
    DTypeSet combined;
    types.for_each([&](DType a) {
      parameter.dtypes.for_each([&](DType b) {
        combined =
            combined | DTypeSet{parameter.is_read() ? promote(a, b) : promote_with_scalar(a, b)};
      });
    });
    types = combined;
  }
  DTypeSet promoted;
  types.for_each(
      [&](DType type) { promoted = promoted | DTypeSet{apply_typing(definition.typing, type)}; });
  if (definition.typing == Typing::comparison) {
    for (const DType type : kComparisonIntegers) promoted = promoted | DTypeSet{type};
  }
  return promoted;
}

// For a back end that compiles formulas at run time.
struct FormulaSource {
  std::string_view name;    // Of its struct.
  std::string_view family;  // Its file, such as "ops/families/arithmetic.inc".
};

// Registers aclnn<name> and its twin, and returns the number of their formula.
uint32_t define_pointwise(FormulaSource source, const PointwiseDefinition& definition);

// By number.
const std::vector<FormulaSource>& formula_sources();

}  // namespace foothill::ops
