// The circular functions and their inverses. Float lanes are within 2 ULP for every argument.
// Each polynomial is a minimax fit of the function's relative error, on the range that it names.

inline constexpr double kPi = 0x1.921fb54442d18p+1;

// These names are overloaded, and each_lane needs functions that have only one meaning.
FOOTHILL_FORMULA double library_sin(double x) { return ::sin(x); }
FOOTHILL_FORMULA double library_cos(double x) { return ::cos(x); }
FOOTHILL_FORMULA double library_tan(double x) { return ::tan(x); }
FOOTHILL_FORMULA double library_asin(double x) { return ::asin(x); }
FOOTHILL_FORMULA double library_acos(double x) { return ::acos(x); }
FOOTHILL_FORMULA double library_atan(double x) { return ::atan(x); }
FOOTHILL_FORMULA double library_atan2(double y, double x) { return ::atan2(y, x); }

// ---- Sine, cosine and tangent. An angle is first reduced by whole quarter turns.

// Beyond this, 72 bits of pi are too few, and the C library takes over.
inline constexpr float kLargestReducible = 0x1p20F;

// Adding this rounds to an integer, which the sum then holds in its lowest bits.
template <class T>
inline constexpr T kIntegerShift = sizeof(T) == 4 ? 0x1.8p23 : 0x1.8p52;

// The first step is exact.
template <class T>
FOOTHILL_FORMULA Lanes<T> minus_quarter_turns(Lanes<T> angle, Lanes<T> count) {
  angle = fused(count, -0x1.921fb6p+0, angle);
  angle = fused(count, 0x1.777a5cp-25, angle);
  return fused(count, 0x1.ee59dap-50, angle);
}

// The sine of `size` plus kLead quarter turns, to a float's precision in any lanes. One polynomial
// for a whole half turn would be shorter, but its rounding errors carry the peaks beyond 1.
template <int kLead, class T>
FOOTHILL_FORMULA Lanes<T> leading_sin(Lanes<T> size) {
  constexpr T kShift = kIntegerShift<T> + kLead;
  const auto shifted = fused(size, 2 / kPi, kShift);
  const auto rest = minus_quarter_turns(size, shifted - kShift);  // Between -0.83 and 0.83.
  const auto square = rest * rest;
  const auto sine =
      fused(rest * square, polynomial(square, -0.1666665F, 0.008331838F, -0.00019473334F), rest);
  const auto cosine = polynomial(square, 1, -0.5F, 0.041666638F, -0.0013886951F, 2.4392233e-05F);
  // The lowest bit of the count chooses the curve, and the next one its sign.
  constexpr int kSignBit = (8 * sizeof(T)) - 1;
  const auto curve = select((bits_of(shifted) << kSignBit) < 0, cosine, sine);
  return times_sign(curve, reinterpret<T>(bits_of(shifted) << (kSignBit - 1)));
}

// These two take angles up to kLargestReducible.

template <class T>
FOOTHILL_FORMULA Lanes<T> reducible_sin(Lanes<T> angle) {
  return times_sign(leading_sin<0>(abs(angle)), angle);
}

template <class T>
FOOTHILL_FORMULA Lanes<T> reducible_cos(Lanes<T> angle) {
  return leading_sin<1>(abs(angle));
}

// The reduced angle and its tangent are each the sum of two floats. In every second quadrant the
// result is the reciprocal, which would double the error of a single one.
FOOTHILL_FORMULA Lanes<float> reducible_tan(Lanes<float> size) {
  const auto shifted = fused(size, 2 / kPi, kIntegerShift<float>);
  const auto count = shifted - kIntegerShift<float>;
  const auto coarse = fused(count, -0x1.921fb6p+0, size);
  const auto step = count * 0x1.777a5cp-25;
  const auto rest = coarse + step;  // Between -0.83 and 0.83.
  const auto rest_low =
      ((coarse - rest) + step) + fused(count, 0x1.ee59dap-50, fused(count, 0x1.777a5cp-25, -step));
  const auto square = rest * rest;
  const auto series = polynomial(square, 0.33333376F, 0.13331792F, 0.054155327F, 0.020805743F,
                                 0.012030493F, -0.0013755615F, 0.0050753737F);
  const auto excess = fused(square, fused(rest, series, rest_low), rest_low);
  const auto tangent = rest + excess;
  const auto tangent_low = (rest - tangent) + excess;
  const auto inverse = -1 / tangent;
  const auto error = fused(inverse, tangent_low, fused(inverse, tangent, 1));
  return select((bits_of(shifted) << 31) < 0, fused(inverse, error, inverse), tangent);
}

FOOTHILL_FORMULA Lanes<float> sin(Lanes<float> angle) {
  return except_where<library_sin>(abs(angle) > kLargestReducible, angle, reducible_sin(angle));
}
FOOTHILL_FORMULA Lanes<float> cos(Lanes<float> angle) {
  return except_where<library_cos>(abs(angle) > kLargestReducible, angle, reducible_cos(angle));
}
FOOTHILL_FORMULA Lanes<float> tan(Lanes<float> angle) {
  return except_where<library_tan>(abs(angle) > kLargestReducible, angle,
                                   times_sign(reducible_tan(abs(angle)), angle));
}

// ---- Their inverses

// A quarter turn is the product of these two floats, to 44 bits. So one fused step adds a few
// quarter turns to an angle, and rounds only the sum.
inline constexpr float kQuarterTurn = 0x1.1c2f3p+0F;
inline constexpr float kQuarterTurnScale = 0x1.6a3e24p+0F;

// `turns` is 0, kQuarterTurn or twice that.
FOOTHILL_FORMULA Lanes<float> add_turns(Lanes<float> turns, Lanes<float> angle) {
  return fused(turns, kQuarterTurnScale, angle);
}

// asin(size) up to 0.5. Beyond it the curve is too steep, and this is half of acos(size).
struct FoldedArcsine {
  explicit FOOTHILL_FORMULA FoldedArcsine(Lanes<float> size) : folded(size > 0.5) {
    const auto square = at_most(size * size, mul_add(size, -0.5, 0.5));
    sine = select(folded, real_sqrt(square), size);
    excess = square *
             polynomial(square, 0.16666752F, 0.074953094F, 0.04546915F, 0.024184778F, 0.042158306F);
  }

  Truths<float> folded;
  Lanes<float> sine;    // At most 0.5.
  Lanes<float> excess;  // The angle is sine * (1 + excess).
};

FOOTHILL_FORMULA Lanes<float> asin(Lanes<float> x) {
  const FoldedArcsine arc(abs(x));
  const auto lead = select(arc.folded, -2 * arc.sine, arc.sine);
  const auto turns = select(arc.folded, Lanes<float>::constant(kQuarterTurn), 0);
  return times_sign(fused(lead, arc.excess, add_turns(turns, lead)), x);
}

FOOTHILL_FORMULA Lanes<float> acos(Lanes<float> x) {
  const FoldedArcsine arc(abs(x));
  const auto angle = times_sign(fused(arc.sine, arc.excess, arc.sine), x);
  const auto from_end = select(x < 0, Lanes<float>::constant(2 * kQuarterTurn), 0);
  return add_turns(select(arc.folded, from_end, kQuarterTurn),
                   select(arc.folded, angle + angle, -angle));
}

// For |slope| <= 1.
FOOTHILL_FORMULA Lanes<float> reduced_atan(Lanes<float> slope) {
  const auto square = slope * slope;
  const auto series =
      polynomial(square, -0.333333F, 0.19998534F, -0.14264102F, 0.10951506F, -0.08401582F,
                 0.05792723F, -0.031148935F, 0.010899693F, -0.00179039F);
  return fused(slope * square, series, slope);
}

FOOTHILL_FORMULA Lanes<float> atan(Lanes<float> x) {
  const auto size = abs(x);
  const auto steep = size > 1;
  const auto turns = select(steep, Lanes<float>::constant(kQuarterTurn), 0);
  return times_sign(add_turns(turns, reduced_atan(select(steep, -1 / size, size))), x);
}

FOOTHILL_FORMULA Lanes<float> atan2(Lanes<float> y, Lanes<float> x) {
  const auto rise = abs(y);
  const auto run = abs(x);
  const auto steep = rise > run;
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const auto slope = select(rise == run, one_if<Lanes<float>>(run > 0),
                            select(steep, -run, rise) / select(steep, rise, run));
  const auto from_axis = select(has_sign_bit(x), Lanes<float>::constant(2 * kQuarterTurn), 0);
  const auto angle =
      add_turns(select(steep, kQuarterTurn, from_axis), reduced_atan(times_sign(slope, x)));
  return times_sign(angle, y);
}

// ---- Double lanes

// The library's vector forms of these three are up to 3.5 ULP off. Here sine and cosine are within
// 2, and the tangent within 3.
struct ReducedAngle {
  explicit FOOTHILL_FORMULA ReducedAngle(Lanes<double> size)
      : shifted(mul_add(size, 2 / kPi, kIntegerShift<double>)) {
    // The first two parts of a quarter turn have 33 bits each, so their products are exact.
    const auto count = shifted - kIntegerShift<double>;
    const auto coarse = mul_add(count, -0x1.921fb544p+0, size);
    const auto rest = mul_add(count, -0x1.0b4611a6p-34, coarse);
    const auto low =
        mul_add(count, -0x1.3198a2e037073p-69, mul_add(count, -0x1.0b4611a6p-34, coarse - rest));
    // Next to a root, too few of those bits are left.
    is_hard = size > kLargestReducible || abs(rest) < count * 0x1p-40;
    const auto square = rest * rest;
    const auto half = 0.5 * square;
    const auto odd =
        polynomial(square, -0.16666666666666666, 0.008333333333330946, -0.000198412698367542,
                   2.7557316100283695e-06, -2.5051131372218632e-08, 1.5918095236696272e-10);
    const auto even =
        polynomial(square, 0.041666666666666664, -0.0013888888888887395, 2.480158729876295e-05,
                   -2.755731727031051e-07, 2.087614597263508e-09, -1.1382611119025631e-11);
    const auto lead = 1 - half;
    sine = rest + mul_add(rest * square, odd, low * lead);
    cosine = lead + mul_add(square * square, even, mul_add(-rest, low, (1 - lead) - half));
  }

  // The sine of the whole angle plus kLead quarter turns.
  template <int kLead>
  [[nodiscard]] FOOTHILL_FORMULA Lanes<double> wave() const {
    const auto count = bits_of(shifted) + kLead;
    return times_sign(select((count << 63) < 0, cosine, sine), reinterpret<double>(count << 62));
  }

  Lanes<double> shifted;  // It has the number of quarter turns in its lowest bits.
  Lanes<double> sine;     // These two are of what is left.
  Lanes<double> cosine;
  Truths<double> is_hard;
};

FOOTHILL_FORMULA Lanes<double> sin(Lanes<double> x) {
  const ReducedAngle angle(abs(x));
  return except_where<library_sin>(angle.is_hard, x, times_sign(angle.wave<0>(), x));
}
FOOTHILL_FORMULA Lanes<double> cos(Lanes<double> x) {
  const ReducedAngle angle(abs(x));
  return except_where<library_cos>(angle.is_hard, x, angle.wave<1>());
}
FOOTHILL_FORMULA Lanes<double> tan(Lanes<double> x) {
  const ReducedAngle angle(abs(x));
  return except_where<library_tan>(angle.is_hard, x,
                                   times_sign(angle.wave<0>() / angle.wave<1>(), x));
}

FOOTHILL_FORMULA Lanes<double> asin(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(asin, x); }
FOOTHILL_FORMULA Lanes<double> acos(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(acos, x); }
FOOTHILL_FORMULA Lanes<double> atan(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(atan, x); }
FOOTHILL_FORMULA Lanes<double> atan2(Lanes<double> y, Lanes<double> x) {
  return FOOTHILL_FROM_LIBRARY(atan2, y, x);
}
