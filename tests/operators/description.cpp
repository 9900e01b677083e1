#include "operators/description.h"

#include <algorithm>
#include <cmath>

#include "aclnnop/aclnn_ops_math.h"

namespace foothill::test {
namespace {

// ---- Arithmetic in the working type

Type working(Type promoted) {
  if (promoted == c32) return c64;
  return promoted == f16 || promoted == bf16 ? f32 : promoted;
}

template <class T>
Number floating_sum(Number a, Number scale, Number b, T sign, const Operands& in) {
  const auto re = [](Number x) { return static_cast<T>(x.real()); };
  const auto im = [](Number x) { return static_cast<T>(x.imag()); };
  if (kind(in.promoted) == Kind::floating) {
    return in.fused ? std::fma(sign * re(scale), re(b), re(a)) : re(a) + (sign * re(scale) * re(b));
  }
  const bool unit = scale == Number(1);
  const T real = unit ? re(b) : (re(scale) * re(b)) - (im(scale) * im(b));
  const T imag = unit ? im(b) : (re(scale) * im(b)) + (im(scale) * re(b));
  return {re(a) + (sign * real), im(a) + (sign * imag)};
}

// a + sign * scalar * b
Number scaled_sum(Number a, int sign, Number b, const Operands& in) {
  const Number scale = convert(in.scalar.value, working(in.promoted));
  if (kind(in.promoted) <= Kind::integer) {
    const auto bits = [](Number x) { return static_cast<uint64_t>(convert(x, u64).real()); };
    return static_cast<Real>(bits(a) + (static_cast<uint64_t>(sign) * bits(scale) * bits(b)));
  }
  return part(in.promoted) == f64 ? floating_sum<double>(a, scale, b, sign, in)
                                  : floating_sum<float>(a, scale, b, static_cast<float>(sign), in);
}

Number quotient(Real a, Real b, Type promoted) {
  if (promoted == f64) return static_cast<double>(a) / static_cast<double>(b);
  if (promoted != s64) return static_cast<float>(a) / static_cast<float>(b);
  if (b == 0) return 0;
  if (b == -1) return -a;
  const int64_t truncated = static_cast<int64_t>(a) / static_cast<int64_t>(b);
  return static_cast<Real>(truncated);
}

// ---- Promotion

std::optional<Type> with_coefficient(Type tensors, Type scalar) {
  return kind(scalar) <= kind(tensors) ? std::optional(tensors) : std::nullopt;
}

// ---- Entry points

template <size_t kInputs, auto kPhaseOne>
aclnnStatus call_phase_one(const Handles& handles, uint64_t* size, aclOpExecutor** executor) {
  return [&]<size_t... kInput>(std::index_sequence<kInput...>) {
    if constexpr (requires {
                    kPhaseOne(handles.inputs[kInput]..., handles.scalar, size, executor);
                  }) {
      return kPhaseOne(handles.inputs[kInput]..., handles.scalar, size, executor);
    } else {
      return kPhaseOne(handles.inputs[kInput]..., handles.scalar, handles.out, size, executor);
    }
  }(std::make_index_sequence<kInputs>{});
}

#define OPERATOR(op, inputs)                                                              \
  .name = #op, .plain = {call_phase_one<inputs, aclnn##op##GetWorkspaceSize>, aclnn##op}, \
  .in_place = {call_phase_one<inputs, aclnnInplace##op##GetWorkspaceSize>, aclnnInplace##op}

Types operator+(Types a, const Types& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::vector<Description> describe_all() {
  const Types small_reals{boolean, u8, s8, s16, s32, s64, f16, bf16, f32};
  const Types reals = small_reals + Types{f64};
  const Types numbers = reals + Types{c64, c128};
  const Types divisible{f16, bf16, f32, f64, s64};
  return {
      {OPERATOR(Add, 2), .parameter_names = {"self", "other", "alpha", "out"},
       .input_types = {numbers, numbers + Types{c32}}, .scalar_types = numbers + Types{c32},
       .output_types = numbers + Types{c32},
       .promote =
           [](Type tensors, Type alpha) {
             return kind(alpha) == Kind::integer ? tensors : with_coefficient(tensors, alpha);
           },
       .formula = [](const Operands& in) { return scaled_sum(in.inputs[0], 1, in.inputs[1], in); }},

      {OPERATOR(Sub, 2), .parameter_names = {"self", "other", "alpha", "out"},
       .input_types = {numbers, numbers}, .scalar_types = numbers, .output_types = numbers,
       .promote = with_coefficient,
       .formula =
           [](const Operands& in) { return scaled_sum(in.inputs[0], -1, in.inputs[1], in); }},

      {OPERATOR(Addcdiv, 3), .parameter_names = {"self", "tensor1", "tensor2", "value", "out"},
       .input_types = {divisible, divisible, divisible}, .scalar_types = reals,
       .output_types = divisible, .promote = with_coefficient,
       .formula =
           [](const Operands& in) {
             return scaled_sum(in.inputs[0], 1,
                               quotient(in.inputs[1].real(), in.inputs[2].real(), in.promoted), in);
           }},

      {OPERATOR(XLogYScalarOther, 1), .parameter_names = {"self", "other", "out"},
       .input_types = {small_reals}, .scalar_types = reals, .output_types = {f16, bf16, f32},
       .promote = [](Type self,
                     Type) { return std::optional(kind(self) == Kind::floating ? self : f32); },
       .formula = [](const Operands& in) -> Number {
         const Real other = convert(in.scalar.value, in.promoted).real();
         if (std::isnan(other)) return other;
         if (in.inputs[0].real() == 0) return 0;
         return static_cast<float>(in.inputs[0].real()) * static_cast<float>(std::log(other));
       }},

      {OPERATOR(LeScalar, 1), .parameter_names = {"self", "other", "out"},
       .input_types = {reals + Types{u16}}, .scalar_types = reals + Types{u16},
       .output_types = numbers + Types{u16, u32, u64}, .promote = promote_with_scalar,
       .gives_bool = true,
       .formula = [](const Operands& in) -> Number {
         const bool exact = kind(in.promoted) <= Kind::integer;
         const Number other = exact ? in.scalar.value : convert(in.scalar.value, in.promoted);
         return in.inputs[0].real() <= other.real() ? 1 : 0;
       }},
  };
}

}  // namespace

const std::vector<Description>& descriptions() {
  static const std::vector<Description> all = describe_all();
  return all;
}

const Description& description(std::string_view name) {
  return *std::ranges::find(descriptions(), name, &Description::name);
}

}  // namespace foothill::test
