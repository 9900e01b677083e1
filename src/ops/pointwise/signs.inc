// Signs, classes and parts of a number.

FOOTHILL_FORMULA double modulus(Complex<double> z) { return ::hypot(z.real, z.imag); }

FOOTHILL_FORMULA Complex<double> direction(Complex<double> z) {
  const double length = modulus(z);
  return length == 0 ? Complex<double>{} : Complex<double>{z.real / length, z.imag / length};
}

struct Abs {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    if constexpr (V::kComplex) {
      return each_lane<modulus>(self);
    } else {
      return abs(self);
    }
  }
};
FOOTHILL_POINTWISE(Abs, Abs, {
    .header = "aclnn_abs.h",
    .summary = "out = abs(self)",
    .parameters = {input("self", kNumbers), output("out", kReals)},
    .not_listed_for = k310B,
    .needed = {{"self", kComplexes}},
    .typing = Typing::real_part,
    .route = [](Call& call) {
      if (!call.reinterpret_halves("self", "out")) return;
      call.forward(formulas::BitwiseAndScalar, {"self", INT16_MAX, "out"});
    },
})

struct Neg {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return -self;
  }
};
FOOTHILL_POINTWISE(Neg, Neg, {
    .header = "aclnn_neg.h",
    .summary = "out = -self",
    .parameters = {input("self", kNumbers - DTypeSet{boolean}),
                   output("out", kNumbers - DTypeSet{boolean}).like_first()},
    .documented = {{"self", kNumbers - DTypeSet{boolean, u8, s16}}},
    .in_place = kSelfRef,
    .route = [](Call& call) {
      if (!call.reinterpret_halves("self", "out")) return;
      call.forward(formulas::BitwiseXorScalar, {"self", INT16_MIN, "out"});
    },
})

struct Sign {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    if constexpr (V::kComplex) {
      return each_lane<direction>(self);
    } else {
      return one_if<V>(self > 0) - one_if<V>(self < 0);
    }
  }
};
FOOTHILL_DTYPES(kSignTypes, kFloats | kComplexes | DTypeSet{boolean, s32, s64})
FOOTHILL_POINTWISE(Sign, Sign, {
    .header = "aclnn_sign.h",
    .summary = "result = self / abs(self), or 0",
    .parameters = {input("self", kSignTypes), output("result", kSignTypes).like_first()},
    .not_listed_for = k310B,
})

struct Heaviside {
  template <class V>
  static FOOTHILL_FORMULA V apply(V x, V values) {
    return select(x == 0, values, one_if<V>(x > 0));
  }
};
FOOTHILL_POINTWISE(Heaviside, Heaviside, {
    .header = "aclnn_heaviside.h",
    .summary = "out = input == 0 ? values : input > 0",
    .parameters = {input("input", kNarrowFloats), input("values", kNarrowFloats).like_first(),
                   output("out", kNarrowFloats).like_first()},
    .not_listed_for = kChipsBeforeA2,
})

struct Signbit {
  template <class V>
  static FOOTHILL_FORMULA auto apply(V self) {
    return has_sign_bit(self);
  }
};
FOOTHILL_POINTWISE(Signbit, Signbit, {
    .header = "aclnn_signbit.h",
    .summary = "out = the sign bit of self",
    .parameters = {input("self", kReals | kWideUnsigned), output("out", kNumbers | kWideUnsigned)},
    .not_listed_for = k310P | k310B,
    .typing = Typing::comparison,
})

struct IsFinite {
  template <class V>
  static FOOTHILL_FORMULA auto apply(V self) {
    return is_finite(self);
  }
};
FOOTHILL_POINTWISE(IsFinite, IsFinite, {
    .header = "aclnn_isfinite.h",
    .summary = "out = self is neither infinite nor NaN",
    .parameters = {input("self", kReals), output("out", {boolean})},
    .not_listed_for = k310B,
    .typing = Typing::floating_comparison,
})

struct IsInf {
  template <class V>
  static FOOTHILL_FORMULA auto apply(V x) {
    return is_infinite(x);
  }
};
FOOTHILL_POINTWISE(IsInf, IsInf, {
    .header = "aclnn_is_inf.h",
    .summary = "out = abs(x) == inf",
    .parameters = {input("x", kNarrowFloats), output("out", {boolean}).as_const()},
    .not_listed_for = k910 | k310B,
    .typing = Typing::comparison,
})

FOOTHILL_OPERATOR(IsPosInf, {
    .header = "aclnn_isposinf.h",
    .summary = "out = self == inf",
    .parameters = {input("self", kReals), output("out", {boolean})},
    .not_listed_for = k910 | k310B,
    .route = [](Call& call) { call.forward(formulas::EqScalar, {"self", kInfinity, "out"}); },
})

FOOTHILL_OPERATOR(IsNegInf, {
    .header = "aclnn_isneginf.h",
    .summary = "out = self == -inf",
    .parameters = {input("self", kReals), output("out", {boolean})},
    .not_listed_for = k910 | k310B,
    .route = [](Call& call) { call.forward(formulas::EqScalar, {"self", -kInfinity, "out"}); },
})

struct NanToNum {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V nan, V posinf, V neginf) {
    return select(is_nan(self), nan,
                  select(is_infinite(self), select(self > 0, posinf, neginf), self));
  }
};
FOOTHILL_POINTWISE(NanToNum, NanToNum, {
    .header = "aclnn_nan_to_num.h",
    .summary = "out = self, with NaN and the infinities replaced",
    .parameters = {input("self", kIntegrals | kNarrowFloats),
                   attribute("nan", CType::c_float, Role::value),
                   attribute("posinf", CType::c_float, Role::value),
                   attribute("neginf", CType::c_float, Role::value),
                   output("out", kIntegrals | kNarrowFloats)},
    .not_listed_for = kChipsBeforeA2,
    .in_place = kSelfRef,
})

FOOTHILL_OPERATOR(Real, {
    .header = "aclnn_real.h",
    .summary = "out = the real part of self",
    .parameters = {input("self", {f16, f32, c32, c64, c128}), output("out", {f16, f32, f64})},
    .not_listed_for = k310B,
    .documented = {{"self", kComplexes, k910 | k310P}},
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      const DType part = part_of(call.tensor("self").dtype);
      call.require(call.tensor("out").dtype == part, "out", "{}", name_of(part));
      call.forward(formulas::Copy, {"self", "out"});
    },
})

struct FromParts {
  template <class V>
  static FOOTHILL_FORMULA V apply(V real, V imag) {
    return from_parts(real_part(real), real_part(imag));
  }
};
FOOTHILL_POINTWISE(Complex, FromParts, {
    .header = "aclnn_complex.h",
    .summary = "out = real + imag * i",
    .parameters = {input("real", {f16, f32, f64}), input("imag", {f16, f32, f64}).like_first(),
                   output("out", {c32, c64, c128})},
    .not_listed_for = k310B,
    .typing = Typing::complex,
    .route = [](Call& call) {
      const DType whole = complex_holding(call.tensor("real").dtype);
      call.require(call.tensor("out").dtype == whole, "out", "{}", name_of(whole));
    },
})
