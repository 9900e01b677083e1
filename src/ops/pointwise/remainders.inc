// Whole quotients and remainders. For integers, x / 0 is 0 and so x % 0 is x.

FOOTHILL_FORMULA double exact_remainder(double a, double b) { return ::fmod(a, b); }

// Has the sign of `a`, and is exact.
template <class V>
FOOTHILL_FORMULA V truncated_remainder(V a, V b) {
  if constexpr (!V::kFloating) {
    return a - (a / b * b);
  } else if constexpr (sizeof(typename V::Element) == 8 && !kHasFusedMultiplyAdd) {
    return each_lane<exact_remainder>(a, b);
  } else {
    // While the type holds every integer up to it, the rounded quotient is right or one too large.
    constexpr double kLastInteger = sizeof(typename V::Element) == 8 ? 0x1p53 : 0x1p24;
    const V divisor = abs(b);
    const V quotient = trunc(abs(a) / divisor);
    const V rest = fused(-quotient, divisor, abs(a));
    const V remainder = copysign(select(rest < 0, rest + divisor, rest), a);
    const auto hard = !(quotient < kLastInteger) || divisor == kInfinity;
    return any(hard) ? select(hard, each_lane<exact_remainder>(a, b), remainder) : remainder;
  }
}

// Whether rounding the quotient down differs from truncating it.
template <class V>
FOOTHILL_FORMULA auto falls_short(V remainder, V divisor) {
  return remainder != 0 && ((remainder < 0) ^ (divisor < 0));
}

struct TruncDivide {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    return trunc(self / other);
  }
};
struct FloorDivide {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    if constexpr (V::kFloating) {
      // As in Python: consistent with the remainder, which floor(self / other) is not.
      const V remainder = truncated_remainder(self, other);
      const V nearly = ((self - remainder) / other) - one_if<V>(falls_short(remainder, other));
      const V whole = floor(nearly) + one_if<V>(nearly - floor(nearly) > 0.5);
      const V plain = self / other;
      return select(other == 0, plain, select(nearly == 0, copysign(0, plain), whole));
    } else {
      const V quotient = self / other;
      return quotient - one_if<V>(other != 0 && falls_short(self - (quotient * other), other));
    }
  }
};

FOOTHILL_POINTWISE(TruncDivide, TruncDivide, {
    .parameters = {input("self", kReals), input("other", kReals).divisor(), output("out", kReals)},
})

FOOTHILL_POINTWISE(TruncDivides, TruncDivide, {
    .parameters = {input("self", kReals), scalar("other", Role::factor, kReals).divisor(),
                   output("out", kReals)},
})

FOOTHILL_POINTWISE(FloorDivide, FloorDivide, {
    .header = "aclnn_floor_divide.h",
    .summary = "out = floor(self / other)",
    .parameters = {input("self", kReals), input("other", kReals).divisor(), output("out", kReals)},
    .not_listed_for = k310B,
    .undocumented = "other out",
    .in_place = kSelfRef,
    .lengthy = true,
})

FOOTHILL_POINTWISE(FloorDivides, FloorDivide, {
    .header = "aclnn_floor_divide.h",
    .summary = "out = floor(self / other)",
    .parameters = {input("self", kReals), scalar("other", Role::factor, kReals).divisor(),
                   output("out", kReals)},
    .not_listed_for = k310B,
    .undocumented = "other out",
    .in_place = kSelfRef,
    .lengthy = true,
})

FOOTHILL_OPERATOR(DivMod, {
    .header = "aclnn_div.h",
    .summary = "out = self / other: exact, truncated or rounded down for mode 0, 1 or 2",
    .parameters = {input("self", kNumbers), input("other", kNumbers),
                   attribute("mode", CType::c_int), output("out", kNumbers)},
    .not_listed_for = k310B,
    .undocumented = "self other out",
    .in_place = kSelfRef,
    .route = [](Call& call) {
      const std::array by_mode{&formulas::Div, &formulas::TruncDivide, &formulas::FloorDivide};
      call.forward(*by_mode[call.choice("mode", {"exact", "trunc", "floor"})],
                   {"self", "other", "out"});
    },
})

FOOTHILL_OPERATOR(DivMods, {
    .header = "aclnn_div.h",
    .summary = "out = self / other: exact, truncated or rounded down for mode 0, 1 or 2",
    .parameters = {input("self", kNumbers), scalar("other", Role::factor, kNumbers),
                   attribute("mode", CType::c_int), output("out", kNumbers)},
    .not_listed_for = k310B,
    .undocumented = "other out",
    .in_place = kSelfRef,
    .route = [](Call& call) {
      const std::array by_mode{&formulas::Divs, &formulas::TruncDivides, &formulas::FloorDivides};
      call.forward(*by_mode[call.choice("mode", {"exact", "trunc", "floor"})],
                   {"self", "other", "out"});
    },
})

struct Fmod {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    return truncated_remainder(self, other);
  }
};
FOOTHILL_POINTWISE(FmodTensor, Fmod, {
    .header = "aclnn_fmod_tensor.h",
    .summary = "out = self - trunc(self / other) * other",
    .parameters = {input("self", kReals - DTypeSet{boolean, s16}), input("other", kReals).divisor(),
                   output("out", kIntegers | kFloats)},
    .not_listed_for = k310B,
    .undocumented = "other out",
    .in_place = kSelfRef,
    .never_in = {boolean},
    .lengthy = true,
})

FOOTHILL_POINTWISE(FmodScalar, Fmod, {
    .header = "aclnn_fmod_scalar.h",
    .summary = "out = self - trunc(self / other) * other",
    .parameters = {input("self", kFloats | DTypeSet{u8, s8, s32, s64}),
                   operand("other", kReals).divisor(), output("out", kIntegers | kFloats)},
    .not_listed_for = k310B,
    .undocumented = "other out",
    .in_place = kSelfRef,
    .lengthy = true,
})

struct Remainder {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    const V remainder = truncated_remainder(self, other);
    return select(falls_short(remainder, other), remainder + other, remainder);
  }
};
FOOTHILL_POINTWISE(RemainderTensorTensor, Remainder, {
    .header = "aclnn_remainder.h",
    .summary = "out = self - floor(self / other) * other",
    .parameters = {input("self", kReals), input("other", kReals).divisor(),
                   output("out", kIntegers | kFloats)},
    .not_listed_for = k310B,
    .undocumented = "self other out",
    .in_place = kSelfRef,
    .never_in = {boolean},
    .lengthy = true,
})

FOOTHILL_POINTWISE(RemainderTensorScalar, Remainder, {
    .header = "aclnn_remainder.h",
    .summary = "out = self - floor(self / other) * other",
    .parameters = {input("self", kReals), operand("other", kReals).divisor(),
                   output("out", kIntegers | kFloats)},
    .not_listed_for = k310B,
    .undocumented = "self other out",
    .in_place = kSelfRef,
    .never_in = {boolean},
    .lengthy = true,
})

FOOTHILL_POINTWISE(RemainderScalarTensor, Swapped<Remainder>, {
    .header = "aclnn_remainder.h",
    .summary = "out = self - floor(self / other) * other",
    .parameters = {operand("self", kFloats | DTypeSet{s32, s64}),
                   input("other", kFloats | DTypeSet{s32, s64}).divisor(),
                   output("out", kFloats | kIndices)},
    .not_listed_for = k310P | k310B,
    .lengthy = true,
})

FOOTHILL_FORMULA uint64_t greatest_common_divisor(int64_t a, int64_t b) {
  uint64_t larger = a < 0 ? 0 - uint64_t(a) : uint64_t(a);
  uint64_t smaller = b < 0 ? 0 - uint64_t(b) : uint64_t(b);
  while (smaller != 0) {
    const uint64_t rest = larger % smaller;
    larger = smaller;
    smaller = rest;
  }
  return larger;
}

struct Gcd {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    return each_lane<greatest_common_divisor>(self, other);
  }
};
FOOTHILL_POINTWISE(Gcd, Gcd, {
    .header = "aclnn_gcd.h",
    .summary = "out = gcd(self, other)",
    .parameters = {input("self", kIntegrals), input("other", kIntegrals),
                   output("out", kIntegers | kWideUnsigned)},
    .not_listed_for = k310B,
    .documented = {{"self other out", kIntegrals - DTypeSet{s16, s64}, k910}},
    .never_in = {boolean, u8, s8},
})
