// Exponentials, roots and powers.

#include "formula/maths/exponential.inc"
// These build on it.
#include "formula/maths/complex_exponential.inc"
#include "formula/maths/power.inc"

struct Exp {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return exp(self);
  }
};
FOOTHILL_POINTWISE(Exp, Exp, {
    .header = "aclnn_exp.h",
    .summary = "out = exp(self)",
    .parameters = {input("self", kFloats | kComplexes | DTypeSet{boolean, s64}),
                   output("out", kFloats | kComplexes)},
    .not_listed_for = k310B,
    .in_place = kSelfRef,
    .typing = Typing::floating,
})

struct Exp2 {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return exp2(self);
  }
};
FOOTHILL_POINTWISE(Exp2, Exp2, {
    .header = "aclnn_exp2.h",
    .summary = "out = pow(2, self)",
    .parameters = {input("self", kReals), output("out", kFloats | kComplexes)},
    .not_listed_for = k310P,
    .in_place = kSelfRef,
    .typing = Typing::floating,
})

struct Expm1 {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return expm1(self);
  }
};
FOOTHILL_POINTWISE(Expm1, Expm1, {
    .header = "aclnn_expm1.h",
    .summary = "out = exp(self) - 1",
    .parameters = {input("self", kNarrowFloats | DTypeSet{boolean, s64}), output("out", kFloats)},
    .not_listed_for = k310B,
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .lengthy = true,
})

struct Sqrt {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return sqrt(self);
  }
};
FOOTHILL_POINTWISE(Sqrt, Sqrt, {
    .header = "aclnn_sqrt.h",
    .summary = "out = sqrt(self)",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes)},
    .not_listed_for = k310B,
    .undocumented = "out",
    .in_place = {"self"},
    .typing = Typing::floating,
})

struct Rsqrt {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return rsqrt(self);
  }
};
FOOTHILL_POINTWISE(Rsqrt, Rsqrt, {
    .header = "aclnn_rsqrt.h",
    .summary = "out = 1 / sqrt(self)",
    .parameters = {input("self", kNumbers), output("out", kFloats | kComplexes)},
    .in_place = kSelfRef,
    .typing = Typing::floating,
})

struct Pow {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V exponent) {
    return pow(self, exponent);
  }
};
FOOTHILL_POINTWISE(PowTensorTensor, Pow, {
    .header = "aclnn_pow_tensor_tensor.h",
    .summary = "out = pow(self, exponent)",
    .parameters = {input("self", kNumbers), input("exponent", kNumbers),
                   output("out", kNumbers - DTypeSet{boolean})},
    .undocumented = "self exponent out",
    .in_place = {"self", true},
    .never_in = {boolean},
    .lengthy = true,
})

FOOTHILL_POINTWISE(PowScalarTensor, Swapped<Pow>, {
    .header = "aclnn_pow.h",
    .summary = "out = pow(self, exponent)",
    .parameters = {operand("self", kNumbers - DTypeSet{boolean}),
                   input("exponent", kNumbers - DTypeSet{boolean}),
                   output("out", kNumbers - DTypeSet{boolean}).as_const()},
    .undocumented = "out",
    .lengthy = true,
})

// For the scalar exponents that need no logarithm. All lanes have the same one.
struct SimplePower {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V exponent) {
    if (any(exponent == 2)) return self * self;
    if (any(exponent == 3)) return self * self * self;
    if (any(exponent == 1)) return self;
    if (any(exponent == -1)) return 1 / self;
    if (any(exponent == -2)) return 1 / self / self;  // The square alone could overflow.
    // Unlike sqrt, pow ignores the signs of a zero and of an infinity.
    const V root = sqrt(select(self == -kInfinity, kInfinity, self + 0));
    return any(exponent == 0.5) ? root : 1 / root;
  }
};
FOOTHILL_POINTWISE(SimplePower, SimplePower, {
    .parameters = {input("self", kFloats), operand("exponent", kReals), output("out", kFloats)},
})

FOOTHILL_POINTWISE(PowTensorScalar, Pow, {
    .header = "aclnn_pow.h",
    .summary = "out = pow(self, exponent)",
    .parameters = {input("self", kNumbers), operand("exponent", kNumbers),
                   output("out", kNumbers).as_const()},
    .undocumented = "exponent out",
    .in_place = {"self", true, {boolean}},
    .lengthy = true,
    .route = [](Call& call) {
      const Scalar& given = call.scalar("exponent");
      const DType promoted = promote_with_scalar(call.tensor("self").dtype, given.dtype());
      if (promoted == none || category_of(given.dtype()) == Category::complex) return;
      const double exponent = call.real("exponent");
      if (kIntegers.contains(promoted)) {
        // A base may wrap, but a wrapped exponent would give another power.
        call.require(given.to(promoted).to(f64).get<double>() == exponent, "exponent",
                     "within the range of {}", name_of(promoted));
      } else if (kFloats.contains(promoted)) {
        for (const double simple : {2.0, 3.0, 1.0, -1.0, -2.0, 0.5, -0.5}) {
          if (exponent == simple)
            return call.forward(formulas::SimplePower, {"self", "exponent", "out"});
        }
      } else if (exponent == 2) {
        call.forward(formulas::Mul, {"self", "self", "out"});
      }
    },
})
