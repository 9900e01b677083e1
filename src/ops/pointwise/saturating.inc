// Activations that level off exponentially, the logit that undoes one, and their gradients.

#include "formula/maths/exponential.inc"
#include "formula/maths/logistic.inc"

// ---- The sigmoid

// exp(-z) would overflow on the left, where the result is only small.
FOOTHILL_FORMULA Complex<double> complex_logistic(Complex<double> z) {
  const bool left = z.real < 0;
  const Complex<double> e = complex_exp(left ? z : Complex<double>{-z.real, -z.imag});
  return complex_quotient(left ? e : Complex<double>{1, 0}, {1 + e.real, e.imag});
}

FOOTHILL_FORMULA Lanes<double> double_logistic(Lanes<double> z) {
  const auto e = exp(-abs(z));
  return select(z < 0, e, 1) / (1 + e);
}

struct Sigmoid {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    if constexpr (V::kComplex) {
      return each_lane<complex_logistic>(self);
    } else if constexpr (std::is_same_v<V, Floats>) {
      return times_logistic(V::constant(1), {self});
    } else {
      return double_logistic(self);
    }
  }
};
FOOTHILL_POINTWISE(Sigmoid, Sigmoid, {
    .header = "aclnn_sigmoid.h",
    .summary = "out = 1 / (1 + exp(-self))",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes)},
    .not_listed_for = k310B,
    .in_place = kSelfRef,
    .typing = Typing::floating,
})

struct SigmoidBackward {
  template <class V>
  static FOOTHILL_FORMULA V apply(V grad, V output) {
    const V slope = (1 - output) * output;
    if constexpr (V::kComplex) {
      return grad * from_parts(real_part(slope), -imag_part(slope));
    } else {
      return grad * slope;
    }
  }
};
FOOTHILL_POINTWISE(SigmoidBackward, SigmoidBackward, {
    .header = "aclnn_sigmoid_backward.h",
    .summary = "gradInput = gradOutput * conj((1 - output) * output)",
    .parameters = {input("gradOutput", kFloats | kComplexes),
                   input("output", kFloats | kComplexes).like_first(),
                   output("gradInput", kFloats | kComplexes).like_first()},
    .not_listed_for = k310B,
    .shapes = Shapes::equal,
})

struct TanhBackward {
  template <class V>
  static FOOTHILL_FORMULA V apply(V grad, V output) {
    return grad * fused(-output, output, 1);
  }
};
FOOTHILL_POINTWISE(TanhBackward, TanhBackward, {
    .header = "aclnn_tanh_backward.h",
    .summary = "gradInput = gradOutput * (1 - output^2)",
    .parameters = {input("gradOutput", kFloats), input("output", kFloats).like_first(),
                   output("gradInput", kFloats).like_first()},
    .not_listed_for = k310B,
})

// ---- The logit. A negative eps means none, and becomes a bound that nothing passes.

// With m the distance to the nearer of 0 and 1, its size is log1p((1 - 2m) / m), which stays
// accurate around 1/2.
struct Logit {
  template <class V>
  static FOOTHILL_FORMULA V apply(V input, V eps) {
    const V x = select(input < eps, eps, at_most(input, 1 - eps));
    const V m = at_most(x, 1 - x);
    const auto tiny = m < 0x1p-100F;
    if (!any(tiny)) [[likely]] {
      return times_sign(log1p(mul_add(-2, m, 1) / m), x - 0.5);
    }
    // Scaling keeps 1 / m finite, and adding 0 keeps it positive at -0.
    const V size = log1p(mul_add(-2, m, 1) / (select(tiny && m > 0, m * 0x1p32F, m) + 0));
    return times_sign(size + select(tiny, V::constant(32 * kLn2), 0), x - 0.5);
  }
};
FOOTHILL_POINTWISE(Logit, Logit, {
    .header = "aclnn_logit.h",
    .summary = "out = log(x / (1 - x)), where x is input, clamped to [eps, 1 - eps] unless eps < 0",
    .parameters = {input("input", kNarrowFloats),
                   attribute("eps", CType::c_double, Role::coefficient),
                   output("out", kNarrowFloats).like_first().as_const()},
    .not_listed_for = kChipsBeforeA2,
    .lengthy = true,
    .route = [](Call& call) {
      if (call.real("eps") < 0) call.scalar("eps") = Scalar::of<f64>(-kInfinity);
    },
})

struct LogitGrad {
  template <class V>
  static FOOTHILL_FORMULA V apply(V x, V dy, V eps) {
    const V low = at_least(eps, 0);
    return select(x < low || x > 1 - low, select(eps < 0, V::constant(kNaN), 0),
                  dy / (x * (1 - x)));
  }
};
FOOTHILL_POINTWISE(LogitGrad, LogitGrad, {
    .header = "aclnn_logit_grad.h",
    .summary = "out = dy / (x * (1 - x)); 0 outside [eps, 1 - eps], or NaN outside [0, 1] if eps < "
               "0",
    .parameters = {input("x", kNarrowFloats), input("dy", kNarrowFloats).like_first(),
                   attribute("eps", CType::c_double, Role::coefficient),
                   output("out", kNarrowFloats).like_first().as_const()},
    .not_listed_for = kChipsBeforeA2,
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      if (call.real("eps") < 0) call.scalar("eps") = Scalar::of<f64>(-kInfinity);
    },
})

// ---- Softplus, and the logarithm of the sigmoid, which is softplus with a beta of -1

struct Softplus {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V beta, V threshold) {
    const Exponent z = exponent_of_product(beta, self);
    const auto excess = softplus_excess(z);
    const V smooth = mul_add(excess.value / beta, excess.scale, select(z.high > 0, self, -0.0));
    return select(z.high > threshold, self, smooth);
  }
};
FOOTHILL_POINTWISE(Softplus, Softplus, {
    .header = "aclnn_softplus.h",
    .summary = "out = beta * self > threshold ? self : log(1 + exp(beta * self)) / beta",
    .parameters = {input("self", kNarrowFloats), coefficient("beta", kReals),
                   coefficient("threshold", kReals), output("out", kNarrowFloats)},
    .not_listed_for = k310B,
    .lengthy = true,
})

struct SoftplusBackward {
  template <class V>
  static FOOTHILL_FORMULA V apply(V grad, V self, V beta, V threshold) {
    const auto linear = beta * self > threshold;
    if constexpr (std::is_same_v<V, Floats>) {
      return select(linear, grad, times_logistic(grad, exponent_of_product(beta, self)));
    } else {
      return select(linear, grad, grad * double_logistic(beta * self));
    }
  }
};
FOOTHILL_POINTWISE(SoftplusBackward, SoftplusBackward, {
    .header = "aclnn_softplus_backward.h",
    .summary = "gradInput = beta * self > threshold ? gradOutput : gradOutput * sigmoid(beta * "
               "self)",
    .parameters = {input("gradOutput", kFloats), input("self", kReals), coefficient("beta", kReals),
                   coefficient("threshold", kReals), output("gradInput", kFloats)},
    .not_listed_for = k310P | k310B,
    .undocumented = "gradInput",
    .typing = Typing::floating,
    .shapes = Shapes::equal,
    .lengthy = true,
})

struct LogSigmoid {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    if constexpr (std::is_same_v<V, Floats>) {
      const auto excess = softplus_excess({self});
      return mul_add(-excess.value, excess.scale, at_most(self, 0));
    } else {
      return at_most(self, 0) - log1p(exp(-abs(self)));
    }
  }
};
FOOTHILL_POINTWISE(LogSigmoidForward, LogSigmoid, {
    .header = "aclnn_logsigmoid.h",
    .summary = "out = log(sigmoid(self))",
    .parameters = {input("self", kFloats), output("out", kFloats).like_first(),
                   output("buffer", kFloats).unused()},
    .not_listed_for = k310B,
    .documented = {{"self", kNarrowFloats}},
    .lengthy = true,
})

FOOTHILL_OPERATOR(LogSigmoid, {
    .header = "aclnn_logsigmoid.h",
    .summary = "out = log(sigmoid(self))",
    .parameters = {input("self", kNarrowFloats), output("out", kNarrowFloats).like_first()},
    .not_listed_for = k310P | k310B,
    .route = [](Call& call) { call.forward(formulas::LogSigmoidForward, {"self", "out", "out"}); },
})

FOOTHILL_OPERATOR(LogSigmoidBackward, {
    .header = "aclnn_logsigmoid_backward.h",
    .summary = "gradInput = gradOutput * sigmoid(-self)",
    .parameters = {input("gradOutput", kNarrowFloats), input("self", kNarrowFloats).like_first(),
                   input("buffer", kNarrowFloats).unused(),
                   output("gradInput", kNarrowFloats).like_first()},
    .not_listed_for = k310B,
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      call.forward(formulas::SoftplusBackward, {"gradOutput", "self", -1, kInfinity, "gradInput"});
    },
})

// ---- ELU and its cases

constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;
FOOTHILL_DTYPES(kSeluTypes, kNarrowFloats | DTypeSet{s8, s32})

struct Elu {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V alpha, V scale, V input_scale) {
    return select(self < 0, expm1(self * input_scale) * (alpha * scale), self * scale);
  }
};
FOOTHILL_POINTWISE(Elu, Elu, {
    .header = "aclnn_elu.h",
    .summary = "out = scale * (self < 0 ? alpha * (exp(inputScale * self) - 1) : self)",
    .parameters = {input("self", kFloats), coefficient("alpha", kReals),
                   coefficient("scale", kReals), coefficient("inputScale", kReals),
                   output("out", kFloats)},
    .not_listed_for = k310B,
    .undocumented = "alpha scale inputScale",
    .in_place = kSelfRef,
    // For Selu's integers.
    .typing = Typing::floating,
    .truncates = true,
    .lengthy = true,
})

FOOTHILL_OPERATOR(Selu, {
    .header = "aclnn_selu.h",
    .summary = "out = 1.0507 * (self < 0 ? 1.6733 * (exp(self) - 1) : self), with SELU's full "
               "constants",
    .parameters = {input("self", kNarrowFloats | DTypeSet{s8, s32}),
                   output("out", kSeluTypes | kFloats).like_first()},
    .not_listed_for = k310P | k310B,
    .in_place = kSelfRef,
    .route = [](Call& call) {
      call.forward(formulas::Elu, {"self", kSeluAlpha, kSeluScale, 1, "out"});
    },
})

FOOTHILL_OPERATOR(Celu, {
    .header = "aclnn_celu.h",
    .summary = "out = self < 0 ? alpha * (exp(self / alpha) - 1) : self",
    .parameters = {input("self", kNarrowFloats), coefficient("alpha", kReals),
                   output("out", kNarrowFloats)},
    .not_listed_for = k310P | k310B,
    .undocumented = "alpha",
    .in_place = kSelfRef,
    .route = [](Call& call) {
      call.require(call.real("alpha") != 0, "alpha", "other than 0");
      call.forward(formulas::Elu, {"self", "alpha", 1, 1 / call.real("alpha"), "out"});
    },
})

struct EluSlopeFromResult {
  template <class V>
  static FOOTHILL_FORMULA V apply(V grad, V result, V alpha, V scale, V input_scale) {
    return grad * select(result <= 0, input_scale * (result + (alpha * scale)), scale);
  }
};
FOOTHILL_POINTWISE(EluSlopeFromResult, EluSlopeFromResult, {
    .parameters = {input("gradOutput", kNarrowFloats), input("result", kNarrowFloats),
                   coefficient("alpha", kReals), coefficient("scale", kReals),
                   coefficient("inputScale", kReals), output("gradInput", kNarrowFloats)},
    .typing = Typing::floating,
    .truncates = true,
})

struct EluBackward {
  template <class V>
  static FOOTHILL_FORMULA V apply(V grad, V self, V alpha, V scale, V input_scale) {
    const auto e = falling_exp(exponent_of_product(input_scale, self));
    return select(self <= 0, grad * (alpha * scale * input_scale * e.value) * e.scale,
                  grad * scale);
  }
};
FOOTHILL_POINTWISE(EluBackward, EluBackward, {
    .header = "aclnn_elu_backward.h",
    .summary = "gradInput = gradOutput times the derivative of aclnnElu, from its self or from its "
               "result",
    .parameters = {input("gradOutput", kNarrowFloats), coefficient("alpha", kReals),
                   coefficient("scale", kReals), coefficient("inputScale", kReals),
                   attribute("isResult", CType::c_bool), input("selfOrResult", kNarrowFloats),
                   output("gradInput", kFloats)},
    .not_listed_for = k310B,
    .undocumented = "selfOrResult gradInput",
    .lengthy = true,
    .route = [](Call& call) {
      if (call.integer("isResult") == 0) return;
      call.require(call.real("alpha") >= 0, "alpha", "at least 0 when isResult is true");
      call.forward(formulas::EluSlopeFromResult,
                   {"gradOutput", "selfOrResult", "alpha", "scale", "inputScale", "gradInput"});
    },
})

FOOTHILL_OPERATOR(SeluBackward, {
    .header = "aclnn_selu_backward.h",
    .summary = "gradInput = gradOutput times the derivative of aclnnSelu, from its result",
    .parameters = {input("gradOutput", kSeluTypes), input("result", kSeluTypes).like_first(),
                   output("gradInput", kSeluTypes).like_first()},
    .not_listed_for = k310B,
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      call.forward(formulas::EluSlopeFromResult,
                   {"gradOutput", "result", kSeluAlpha, kSeluScale, 1, "gradInput"});
    },
})
