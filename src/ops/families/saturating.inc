// Activations that level off exponentially, the logit that undoes one, and their gradients.

#include "ops/maths/exponential.inc"
#include "ops/maths/logistic.inc"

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
    .value = "1 / (1 + exp(-self))",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes)},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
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
    .value = "gradOutput * conj((1 - output) * output)",
    .parameters = {input("gradOutput", kFloats | kComplexes),
                   input("output", kFloats | kComplexes).like_first(),
                   output("gradInput", kFloats | kComplexes).like_first()},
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
    .value = "gradOutput * (1 - output^2)",
    .parameters = {input("gradOutput", kFloats), input("output", kFloats).like_first(),
                   output("gradInput", kFloats).like_first()},
})

// ---- The logit. A negative eps means none, and becomes a bound that nothing passes.

// With m the distance to the nearer of 0 and 1, its size is log1p((1 - 2m) / m), which stays
// accurate around 1/2.
struct Logit {
  template <class V>
  static FOOTHILL_FORMULA V apply(V input, V eps) {
    const V x = select(input < eps, eps, at_most(input, 1 - eps));
    const V m = at_most(x, 1 - x);
    // Scaling keeps 1 / m finite, and adding 0 keeps it positive at -0.
    const auto tiny = m < 0x1p-100F;
    const V size = log1p(mul_add(-2, m, 1) / (select(tiny && m > 0, m * 0x1p32F, m) + 0));
    return times_sign(size + select(tiny, V::constant(32 * kLn2), 0), x - 0.5);
  }
};
FOOTHILL_POINTWISE(Logit, Logit, {
    .header = "aclnn_logit.h",
    .not_listed_for = kTraining | kInference | k200I,
    .value = "log(x / (1 - x)), where x is input, clamped to [eps, 1 - eps] unless eps < 0",
    .parameters = {input("input", kNarrowFloats),
                   attribute("eps", CType::c_double, Role::coefficient),
                   output("out", kNarrowFloats).like_first().as_const()},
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
    .not_listed_for = kTraining | kInference | k200I,
    .value = "dy / (x * (1 - x)); 0 outside [eps, 1 - eps], or NaN outside [0, 1] if eps < 0",
    .parameters = {input("x", kNarrowFloats), input("dy", kNarrowFloats).like_first(),
                   attribute("eps", CType::c_double, Role::coefficient),
                   output("out", kNarrowFloats).like_first().as_const()},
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
    .value = "beta * self > threshold ? self : log(1 + exp(beta * self)) / beta",
    .parameters = {input("self", kNarrowFloats), coefficient("beta", kReals),
                   coefficient("threshold", kReals), output("out", kNarrowFloats)},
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
    .not_listed_for = kInference,
    .value = "beta * self > threshold ? gradOutput : gradOutput * sigmoid(beta * self)",
    .parameters = {input("gradOutput", kFloats), input("self", kReals), coefficient("beta", kReals),
                   coefficient("threshold", kReals), output("gradInput", kFloats).unconfirmed()},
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
    .value = "log(sigmoid(self))",
    .parameters = {input("self", kFloats).unconfirmed(),
                   output("out", kFloats).unconfirmed().like_first(),
                   output("buffer", kFloats).unused()},
    .lengthy = true,
})

FOOTHILL_FORWARDED(LogSigmoid, {
    .header = "aclnn_logsigmoid.h",
    .not_listed_for = kInference,
    .value = "log(sigmoid(self))",
    .parameters = {input("self", kNarrowFloats), output("out", kNarrowFloats).like_first()},
    .route = [](Call& call) { call.forward("LogSigmoidForward", {"self", "out", "out"}); },
})

FOOTHILL_FORWARDED(LogSigmoidBackward, {
    .header = "aclnn_logsigmoid_backward.h",
    .value = "gradOutput * sigmoid(-self)",
    .parameters = {input("gradOutput", kNarrowFloats), input("self", kNarrowFloats).like_first(),
                   input("buffer", kNarrowFloats).unused(),
                   output("gradInput", kNarrowFloats).like_first()},
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      call.forward("SoftplusBackward", {"gradOutput", "self", -1, kInfinity, "gradInput"});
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
    .value = "scale * (self < 0 ? alpha * (exp(inputScale * self) - 1) : self)",
    .parameters = {input("self", kFloats), coefficient("alpha", kReals).unconfirmed(),
                   coefficient("scale", kReals).unconfirmed(),
                   coefficient("inputScale", kReals).unconfirmed(),
                   output("out", kFloats).unconfirmed()},
    .in_place = kSelfRef,
    // For Selu's integers.
    .typing = Typing::floating,
    .truncates = true,
    .lengthy = true,
})

FOOTHILL_FORWARDED(Selu, {
    .header = "aclnn_selu.h",
    .not_listed_for = kInference,
    .value = "1.0507 * (self < 0 ? 1.6733 * (exp(self) - 1) : self), with SELU's full constants",
    .parameters = {input("self", kSeluTypes | kFloats).unconfirmed(),
                   output("out", kSeluTypes | kFloats).unconfirmed().like_first()},
    .in_place = kSelfRef,
    .route = [](Call& call) { call.forward("Elu", {"self", kSeluAlpha, kSeluScale, 1, "out"}); },
})

FOOTHILL_FORWARDED(Celu, {
    .header = "aclnn_celu.h",
    .not_listed_for = kInference,
    .value = "self < 0 ? alpha * (exp(self / alpha) - 1) : self",
    .parameters = {input("self", kNarrowFloats), coefficient("alpha", kReals).unconfirmed(),
                   output("out", kFloats).unconfirmed()},
    .in_place = kSelfRef,
    .route = [](Call& call) {
      call.require(call.real("alpha") != 0, "alpha", "other than 0");
      call.forward("Elu", {"self", "alpha", 1, 1 / call.real("alpha"), "out"});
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
    .value = "gradOutput times the derivative of aclnnElu, from its self or from its result",
    .parameters = {input("gradOutput", kNarrowFloats), coefficient("alpha", kReals),
                   coefficient("scale", kReals), coefficient("inputScale", kReals),
                   attribute("isResult", CType::c_bool),
                   input("selfOrResult", kNarrowFloats).unconfirmed(),
                   output("gradInput", kFloats).unconfirmed()},
    .lengthy = true,
    .route = [](Call& call) {
      if (call.integer("isResult") == 0) return;
      call.require(call.real("alpha") >= 0, "alpha", "at least 0 when isResult is true");
      call.forward("EluSlopeFromResult",
                   {"gradOutput", "selfOrResult", "alpha", "scale", "inputScale", "gradInput"});
    },
})

FOOTHILL_FORWARDED(SeluBackward, {
    .header = "aclnn_selu_backward.h",
    .value = "gradOutput times the derivative of aclnnSelu, from its result",
    .parameters = {input("gradOutput", kSeluTypes), input("result", kSeluTypes).like_first(),
                   output("gradInput", kSeluTypes).like_first()},
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      call.forward("EluSlopeFromResult",
                   {"gradOutput", "result", kSeluAlpha, kSeluScale, 1, "gradInput"});
    },
})
