// Special functions.

#include "ops/maths/exponential.inc"
#include "ops/maths/trigonometry.inc"
// After what it builds on.
#include "ops/maths/special.inc"

struct Sinc {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return sinc(self);
  }
};
FOOTHILL_POINTWISE(Sinc, Sinc, {
    .header = "aclnn_sinc.h",
    .not_listed_for = kInference,
    .value = "sin(pi * self) / (pi * self), or 1 at 0",
    .parameters = {input("self", kReals), output("out", kFloats).unconfirmed()},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Erfinv {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return erfinv(self);
  }
};
FOOTHILL_POINTWISE(Erfinv, Erfinv, {
    .header = "aclnn_erfinv.h",
    .not_listed_for = kInference,
    .value = "the inverse of erf at self",
    .parameters = {input("self", kReals).unconfirmed(), output("out", kFloats).unconfirmed()},
    .in_place = kConstSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

FOOTHILL_DTYPES(kGammaTypes, {f16, f32, f64})

struct Lgamma {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return lgamma(self);
  }
};
FOOTHILL_POINTWISE(Lgamma, Lgamma, {
    .header = "aclnn_lgamma.h",
    .value = "log(abs(gamma(self)))",
    .parameters = {input("self", kGammaTypes), output("out", kGammaTypes).like_first()},
    .lengthy = true,
})

struct Digamma {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return digamma(self);
  }
};
FOOTHILL_POINTWISE(Digamma, Digamma, {
    .header = "aclnn_digamma.h",
    .value = "the derivative of lgamma at self",
    .parameters = {input("self", kGammaTypes), output("out", kGammaTypes)},
    .lengthy = true,
})
