// The words in which a file under families/ defines a pointwise operator:
//
//   FOOTHILL_POINTWISE(Name, Formula, {...})   has kernels of its own, made from Formula::apply
//   FOOTHILL_FORWARDED(Name, {...})            always hands its calls on to another definition
//   FOOTHILL_DTYPES(kName, ...)                names a list of dtypes
//
// A formula takes the input tensors and then the scalars, each in the order of the signature. A GPU
// compiles all of a family but these three, so only they may use the host's words.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "core/operator.h"
#include "core/promotion.h"

namespace foothill::ops {

class Call;

using enum DType;

inline constexpr DTypeSet kIntegers{u8, s8, s16, s32, s64};
inline constexpr DTypeSet kIntegrals = kIntegers | DTypeSet{boolean};
inline constexpr DTypeSet kNarrowFloats{f16, bf16, f32};
inline constexpr DTypeSet kFloats = kNarrowFloats | DTypeSet{f64};
inline constexpr DTypeSet kComplexes{c64, c128};
inline constexpr DTypeSet kReals = kIntegrals | kFloats;
inline constexpr DTypeSet kNumbers = kReals | kComplexes;

// Dtype lists are those of the newest chips; ChipFamily::supported derives the others.

constexpr Parameter input(std::string_view name, DTypeSet dtypes) {
  return {name, CType::tensor, Role::input, dtypes};
}
constexpr Parameter output(std::string_view name, DTypeSet dtypes) {
  return {name, CType::tensor, Role::output, dtypes, false};
}
// For an operator that has only an in-place form.
constexpr Parameter updated(std::string_view name, DTypeSet dtypes) {
  return {name, CType::tensor, Role::in_place, dtypes, false};
}
constexpr Parameter condition(std::string_view name, DTypeSet dtypes) {
  return {name, CType::tensor, Role::condition, dtypes};
}
constexpr Parameter input_list(std::string_view name, DTypeSet dtypes) {
  return {name, CType::tensor_list, Role::input, dtypes};
}
constexpr Parameter scalar(std::string_view name, Role role, DTypeSet dtypes) {
  return {name, CType::scalar, role, dtypes};
}
constexpr Parameter operand(std::string_view name, DTypeSet dtypes) {
  return scalar(name, Role::operand, dtypes);
}
constexpr Parameter coefficient(std::string_view name, DTypeSet dtypes) {
  return scalar(name, Role::coefficient, dtypes);
}
// A plain C value.
constexpr Parameter attribute(std::string_view name, CType type, Role role = Role::setting) {
  return {name, type, role, {}, false};
}

// How the promoted type and the result type follow from the arguments.
enum class Typing : uint8_t {
  arithmetic,           // The result has the promoted type.
  floating,             // The same, after bool and integers have become f32.
  comparison,           // The result is bool, and an integer scalar is never wrapped.
  floating_comparison,  // The result is bool, after bool and integers have become f32.
  logical,              // All inputs become bool.
  real_part,            // A complex result may go to a real output, which gets its real part.
  floating_real_part,   // The same, after bool and integers have become f32.
  complex,              // Real inputs become complex.
  cast,                 // All inputs become the output's dtype, whatever that loses.
};

enum class Shapes : uint8_t {
  broadcast,  // The inputs broadcast together, to exactly the output's shape.
  equal,      // Every tensor has the output's shape.
  stretch,    // Each input broadcasts to the output's shape.
};

// The aclnnInplace twin, whose first parameter stands for the first input and the output. It takes
// the dtypes that both do.
struct Twin {
  std::string_view self;  // The name of that parameter; empty if there is no twin.
  bool declared_const = false;
  DTypeSet lacks;               // What none of the twin's parameters takes.
  Products not_listed_for = 0;  // Besides those of the definition.
};
inline constexpr Twin kSelfRef{"selfRef"};
inline constexpr Twin kConstSelfRef{"selfRef", true};

struct PointwiseDefinition {
  std::string_view header;  // Empty for one that is not exported, and that others forward to.
  // The chips that its page in the manuals leaves out. It runs under their names all the same.
  Products not_listed_for = 0;
  std::string_view value;  // What the output becomes, for the header and the reference.
  std::array<Parameter, kMaxParameters> parameters;  // In the order of the C signature.
  Twin in_place;
  Typing typing = Typing::arithmetic;
  Shapes shapes = Shapes::broadcast;
  // Promoted types that are refused, although the parameters' lists allow them.
  DTypeSet never_in;
  // Lets bool tensors take an integer coefficient, as true or false.
  bool integer_scales_bool = false;
  // Lets integer inputs that are computed in f32 go back into an integer output.
  bool truncates = false;
  // A wider output gets a result that was never rounded to f16 or bf16.
  bool keeps_precision = false;
  // The formula outweighs converting f16 and bf16 through a buffer, so they share f32's kernel.
  bool lengthy = false;
  // Sees each call first. It may refuse it, change its arguments, or hand it on.
  void (*route)(Call& call) = nullptr;
  // Work that depends only on scalars, done once in phase one. It gets them in the working
  // type, and leaves what the formula takes.
  void (*prepare)(Scalars& scalars) = nullptr;
};

constexpr bool gives_truths(Typing typing) {
  return typing == Typing::comparison || typing == Typing::floating_comparison;
}

constexpr DType apply_typing(Typing typing, DType promoted) {
  if (promoted == none) return none;
  if (typing == Typing::logical) return boolean;
  const bool floats = typing == Typing::floating || typing == Typing::floating_comparison ||
                      typing == Typing::floating_real_part;
  if (floats && category_of(promoted) <= Category::integer) return f32;
  return typing == Typing::complex ? complex_holding(promoted) : promoted;
}

// Every promoted type that a call can have, and so needs a kernel.
constexpr DTypeSet promoted_types(const PointwiseDefinition& definition) {
  DTypeSet types;
  for (const Parameter& parameter : definition.parameters) {
    if (definition.typing == Typing::cast && parameter.is_written()) return parameter.dtypes;
    if (parameter.role != Role::input) continue;
    // The union is enough, but for two mixtures. The planner refuses any that is missed.
    types = types | parameter.dtypes;
    if (types.contains(u8) && types.contains(s8)) types = types | DTypeSet{s16};
    if (types.contains(f16) && types.contains(bf16)) types = types | DTypeSet{f32};
  }
  DTypeSet all = types;
  for (const Parameter& parameter : definition.parameters) {
    if (!parameter.promotes_as_scalar()) continue;
    parameter.dtypes.for_each([&](DType scalar) {
      types.for_each([&](DType type) { all = all | DTypeSet{promote_with_scalar(type, scalar)}; });
    });
  }
  DTypeSet promoted;
  all.for_each(
      [&](DType type) { promoted = promoted | DTypeSet{apply_typing(definition.typing, type)}; });
  return promoted - definition.never_in;
}

// For a back end that compiles formulas at run time.
struct FormulaSource {
  std::string_view name;    // Of the definition.
  std::string_view type;    // The struct with the formula.
  std::string_view family;  // Its file, such as "ops/families/sums.inc".
};

// The number under which back ends find the kernels of the definition with this name.
uint32_t formula_number(std::string_view name);
const FormulaSource& formula_source(uint32_t formula);

// Registers aclnn<name> and its twin. `source` is empty for a definition without a formula.
bool define_pointwise(std::string_view name, const PointwiseDefinition& definition,
                      const FormulaSource& source);

}  // namespace foothill::ops
