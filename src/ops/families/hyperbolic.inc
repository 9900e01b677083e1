// The hyperbolic functions and their inverses.

#include "ops/maths/exponential.inc"
// These build on it.
#include "ops/maths/complex_exponential.inc"
#include "ops/maths/hyperbolic.inc"

struct Sinh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return sinh(self);
  }
};
FOOTHILL_POINTWISE(Sinh, Sinh, {
    .header = "aclnn_sinh.h",
    .value = "sinh(self)",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes).unconfirmed()},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Cosh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return cosh(self);
  }
};
FOOTHILL_POINTWISE(Cosh, Cosh, {
    .header = "aclnn_cosh.h",
    .value = "cosh(self)",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes)},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Tanh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return tanh(self);
  }
};
FOOTHILL_POINTWISE(Tanh, Tanh, {
    .header = "aclnn_tanh.h",
    .not_listed_for = kInference,
    .value = "tanh(self)",
    .parameters = {input("self", kIntegrals | kNarrowFloats), output("out", kNarrowFloats)},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Asinh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V input) {
    return asinh(input);
  }
};
FOOTHILL_POINTWISE(Asinh, Asinh, {
    .header = "aclnn_asinh.h",
    .value = "asinh(input)",
    .parameters = {input("input", kNumbers), output("out", kFloats | kComplexes).unconfirmed()},
    .in_place = {"inputRef"},
    .typing = Typing::floating,
    .lengthy = true,
})

struct Acosh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return acosh(self);
  }
};
FOOTHILL_POINTWISE(Acosh, Acosh, {
    .header = "aclnn_acosh.h",
    .value = "acosh(self)",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes).unconfirmed()},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Atanh {
  template <class V>
  static FOOTHILL_FORMULA V apply(V input) {
    return atanh(input);
  }
};
FOOTHILL_POINTWISE(Atanh, Atanh, {
    .header = "aclnn_atanh.h",
    .value = "atanh(input)",
    .parameters = {input("input", kNumbers).unconfirmed(),
                   output("out", kFloats | kComplexes).unconfirmed()},
    .in_place = {"inputRef"},
    .typing = Typing::floating,
    .lengthy = true,
})
