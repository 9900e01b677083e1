// Exponentials, logarithms and tanh. Floats use minimax polynomials and are within 2 ULP. Most
// functions of doubles go to the platform's library.

inline constexpr double kLn2 = 0.69314718055994530942;
inline constexpr double kLog2E = 1.44269504088896340736;
inline constexpr double kLog10E = 0.43429448190325182765;

// What a constant loses by being rounded to float.
FOOTHILL_FORMULA constexpr double lost_in_float(double value) {
  return value - static_cast<float>(value);
}

// ---- Exponentials of floats: 2^n times a polynomial of what is left

// Adding this rounds a float to an integer n, and leaves n + 254 in the low bits of the sum.
inline constexpr float kExponentShifter = 0x1.8p23F + 254;

// 2^(n + offset), which must be a normal number.
FOOTHILL_FORMULA Lanes<float> power_of_two(Lanes<float> shifted_n, int offset) {
  return reinterpret<float>((bits_of(shifted_n) + (offset - 127)) << 23);
}

// value * 2^n, for n within +-252. Two factors let it overflow, and underflow with one rounding.
FOOTHILL_FORMULA Lanes<float> times_power_of_two(Lanes<float> value, Lanes<float> shifted_n) {
#ifdef FOOTHILL_HAS_SCALE
  return {raw_scale(value.raw, (shifted_n - kExponentShifter).raw)};
#else
  const auto half = (bits_of(shifted_n) >> 1) << 23;
  return value * reinterpret<float>(half) * reinterpret<float>((bits_of(shifted_n) << 23) - half);
#endif
}

// x = n * ln(2) + rest, with |rest| <= ln(2) / 2.
struct ExpParts {
  Lanes<float> shifted_n;
  Lanes<float> rest;
};

FOOTHILL_FORMULA ExpParts exp_parts(Lanes<float> x) {
  const auto shifted_n = fused(x, kLog2E, kExponentShifter);
  const auto n = shifted_n - kExponentShifter;
  return {shifted_n, fused(n, -lost_in_float(kLn2), fused(n, -kLn2, x))};
}

// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2.
FOOTHILL_FORMULA Lanes<float> exp_curvature(Lanes<float> r) {
  return polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F);
}

// e^r, for the same r.
FOOTHILL_FORMULA Lanes<float> exp_near_zero(Lanes<float> r) {
  return fused(fused(exp_curvature(r), r, 1), r, 1);
}

// 2^r, for |r| <= 1 / 2.
FOOTHILL_FORMULA Lanes<float> exp2_near_zero(Lanes<float> r) {
  return polynomial(r, 1, 0.6931472F, 0.24022648F, 0.055503596F, 0.009618499F, 0.001339097F,
                    0.0001532931F);
}

FOOTHILL_FORMULA Lanes<float> exp(Lanes<float> x) {
  const auto [shifted_n, r] = exp_parts(at_most(at_least(x, -150), 150));
  return times_power_of_two(exp_near_zero(r), shifted_n);
}

FOOTHILL_FORMULA Lanes<float> exp2(Lanes<float> x) {
  x = at_most(at_least(x, -200), 200);
  const auto shifted_n = x + kExponentShifter;
  return times_power_of_two(exp2_near_zero(x - (shifted_n - kExponentShifter)), shifted_n);
}

FOOTHILL_FORMULA Lanes<float> expm1(Lanes<float> x) {
  const auto [shifted_n, r] = exp_parts(at_most(at_least(x, -20), 89));
  // Half of the result, because 2^n may overflow where the result does not.
  const auto scale = power_of_two(shifted_n, -1);
  const auto half = fused(scale, fused(r * r, exp_curvature(r), r), scale - 0.5);
  return select(abs(x) < 0x1p-25, x, half + half);
}

// With |x| = n * ln(2) + r and t = tanh(r), e^(2|x|) is 4^n * (1 + t) / (1 - t). The range of r is
// lopsided, so that either n is 0 or the result is above 1 / 2, where 1 - ... loses nothing.
FOOTHILL_FORMULA Lanes<float> tanh(Lanes<float> x) {
  const auto size = at_most(abs(x), 10);
  const auto n = convert<int32_t>(fused(size, kLog2E, 0.2));
  const auto r = fused(convert<float>(n), -kLn2, size);
  const auto square = r * r;
  const auto t = fused(
      r * square,
      polynomial(square, -0.33333316F, 0.13332541F, -0.05384705F, 0.021048125F, -0.0062386156F), r);
  const auto scale = reinterpret<float>((n << 24) + (127 << 23));
  const auto far = 1 - (fused(t, -2, 2) / fused(scale - 1, t, scale + 1));
  return times_sign(select(n == 0, t, far), x);
}

// ---- Logarithms of floats: an exponent, plus a polynomial of what is left

// x = 2^exponent * (1 + fraction), with 1 + fraction between sqrt(1 / 2) and sqrt(2). Where the
// logarithm is infinite or NaN, so is the exponent, and the fraction is finite.
struct LogParts {
  Lanes<float> exponent;
  Lanes<float> fraction;
};

// Of a positive normal number. It is in its place among a float's bits, and has no bias.
FOOTHILL_FORMULA Lanes<int32_t> nearest_exponent_bits(Lanes<float> x) {
  constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
  return (bits_of(x) - kBitsOfRootHalf) & -(1 << 23);
}

FOOTHILL_FORMULA Truths<float> lacks_normal_log(Lanes<float> x) {
  // The sum wraps so that positive normal numbers become the least integers.
  return bits_of(x) + 0x7f800000 > -0x01000001;
}

// For an x that is not positive and finite.
FOOTHILL_FORMULA Lanes<float> special_log(Lanes<float> x) {
  return select(x == 0, -kInfinity, select(x < 0, kNaN, x));
}

FOOTHILL_FORMULA LogParts normal_log_parts(Lanes<float> x) {
  const auto exponent = nearest_exponent_bits(x);
  return {convert<float>(exponent >> 23), reinterpret<float>(bits_of(x) - exponent) - 1};
}

FOOTHILL_FORMULA LogParts log_parts(Lanes<float> x) {
  if (!any(lacks_normal_log(x))) return normal_log_parts(x);
  const auto tiny = x < 0x1p-126;
  const auto normal = select(tiny, x * 0x1p23, x);
  const auto [exponent, fraction] = normal_log_parts(normal);
  return {select(lacks_normal_log(normal), special_log(x), select(tiny, exponent - 23, exponent)),
          fraction};
}

// (ln(1 + f) - f) / f^2, for a fraction f of LogParts.
FOOTHILL_FORMULA Lanes<float> log_curvature(Lanes<float> f) {
  return polynomial(f, -0.49999988F, 0.33333325F, -0.25001603F, 0.20002007F, -0.16608667F,
                    0.14180936F, -0.13245289F, 0.12910962F, -0.07624563F);
}

FOOTHILL_FORMULA Lanes<float> log(Lanes<float> x) {
  const auto [exponent, f] = log_parts(x);
  return fused(exponent, kLn2, fused(f * f, log_curvature(f), f));
}

FOOTHILL_FORMULA Lanes<float> log2(Lanes<float> x) {
  const auto [exponent, f] = log_parts(x);
  return fused(f, kLog2E, fused(f * f * log_curvature(f), kLog2E, exponent));
}

FOOTHILL_FORMULA Lanes<float> log10(Lanes<float> x) {
  // Two parts of one sign, so that an infinite exponent stays so.
  constexpr float kHigh = 0.30102539F;
  constexpr double kLow = (kLn2 * kLog10E) - kHigh;
  const auto [exponent, f] = log_parts(x);
  const auto small = fused(f * f * log_curvature(f), kLog10E, exponent * kLow);
  return fused(exponent, kHigh, fused(f, kLog10E, small));
}

// The parts of 1 + x, which is never rounded. It must be positive and finite.
FOOTHILL_FORMULA LogParts log1p_parts(Lanes<float> x) {
  const auto exponent = nearest_exponent_bits(x + 1);
  // 4 / 2^exponent is a normal number even for the largest x.
  const auto scale = reinterpret<float>((129 << 23) - exponent);
  return {convert<float>(exponent >> 23),
          reinterpret<float>(bits_of(x) - exponent) + fused(scale, 0.25, -1)};
}

FOOTHILL_FORMULA Lanes<float> log1p(Lanes<float> x) {
  const auto [exponent, f] = log1p_parts(x);
  const auto usual = copysign(fused(exponent, kLn2, fused(f * f, log_curvature(f), f)), x);
  const auto special = lacks_normal_log(x + 1);
  return any(special) ? select(special, special_log(x + 1), usual) : usual;
}

// A shorter log1p, for x from 0 to 1.
FOOTHILL_FORMULA Lanes<float> log1p_up_to_one(Lanes<float> x) {
  return fused(x * x,
               polynomial(x, -0.4999993F, 0.33330476F, -0.24958247F, 0.19693746F, -0.1535085F,
                          0.10673169F, -0.057594087F, 0.020168265F, -0.003310628F),
               x);
}

// ---- Doubles

// A GPU overloads these names, so each_lane needs functions that have only one meaning.
FOOTHILL_FORMULA double library_exp2(double x) { return ::exp2(x); }
FOOTHILL_FORMULA double library_expm1(double x) { return ::expm1(x); }
FOOTHILL_FORMULA double library_tanh(double x) { return ::tanh(x); }
FOOTHILL_FORMULA double library_log(double x) { return ::log(x); }
FOOTHILL_FORMULA double library_log2(double x) { return ::log2(x); }
FOOTHILL_FORMULA double library_log10(double x) { return ::log10(x); }
FOOTHILL_FORMULA double library_log1p(double x) { return ::log1p(x); }

// The first part is short, so its product with an exponent is exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// The library's vector form is 3 ULP off, and many activations build on this one. It is within 1.
FOOTHILL_FORMULA Lanes<double> exp(Lanes<double> x) {
  // Adding this rounds to an integer n, and leaves n + 2046 in the low bits of the sum.
  constexpr double kShifter = 0x1.8p52 + 2046;
  x = at_most(at_least(x, -750), 750);
  const auto shifted_n = mul_add(x, kLog2E, kShifter);
  const auto n = shifted_n - kShifter;
  const auto high = mul_add(n, -kLn2High, x);
  const auto low = n * -kLn2Low;
  const auto r = high + low;
  // (e^r - 1 - r) / r^2
  const auto curvature = polynomial(
      r, 0.5000000000000001, 0.16666666666666669, 0.041666666666624136, 0.008333333333330063,
      0.001388888891720967, 0.00019841269863050506, 2.4801521302241082e-05, 2.7557268464831627e-06,
      2.7620085455018414e-07, 2.510038319586702e-08);
  const auto value = 1 + (high + mul_add(r * r, curvature, low));
#ifdef FOOTHILL_HAS_SCALE
  return {raw_scale(value.raw, n.raw)};
#else
  // Two factors let it overflow, and underflow with one rounding.
  const auto bits = reinterpret<uint64_t>(shifted_n);
  const auto half = (bits >> 1) << 52;
  return value * reinterpret<double>(half) * reinterpret<double>((bits << 52) - half);
#endif
}

FOOTHILL_FORMULA Lanes<double> exp2(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(exp2, x); }
FOOTHILL_FORMULA Lanes<double> expm1(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(expm1, x); }
FOOTHILL_FORMULA Lanes<double> tanh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(tanh, x); }
FOOTHILL_FORMULA Lanes<double> log2(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(log2, x); }
FOOTHILL_FORMULA Lanes<double> log1p(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(log1p, x); }
FOOTHILL_FORMULA Lanes<double> log1p_up_to_one(Lanes<double> x) { return log1p(x); }

// A positive normal x is 2^exponent * (1 + fraction), with 1 + fraction between sqrt(1 / 2) and
// sqrt(2). Its logarithm is that of the power, plus fraction - shortfall.
struct DoubleLogParts {
  explicit FOOTHILL_FORMULA DoubleLogParts(Lanes<double> x)
      : is_special(!(x >= 0x1p-1022 && x < kInfinity)) {
    constexpr uint64_t kBitsOfOne = 0x3ff0000000000000;
    constexpr uint64_t kBitsOfRootHalf = 0x3fe6a09e667f3bcd;
    const auto bits = reinterpret<uint64_t>(x);
    const auto biased = (bits + (kBitsOfOne - kBitsOfRootHalf)) >> 52;
    const auto shift = Lanes<double>::constant(0x1.8p52);
    exponent = reinterpret<double>(reinterpret<uint64_t>(shift) + biased) - (shift + 1023);
    fraction = reinterpret<double>(bits + kBitsOfOne - (biased << 52)) - 1;
    // ln(1 + f) is 2 * atanh(s), which is 2s + s^3 * series, and 2s is f - s * f.
    const auto s = fraction / (2 + fraction);
    const auto series = polynomial(s * s, 0.666666666666667, 0.3999999999989949, 0.2857142862598255,
                                   0.22222211133642084, 0.18182889209266595, 0.1533171880828007,
                                   0.14616484198366603);
    const auto half_square = 0.5 * fraction * fraction;
    shortfall = mul_add(-s, mul_add(s * s, series, half_square), half_square);
  }

  Truths<double> is_special;  // The rest means nothing there.
  Lanes<double> exponent;
  Lanes<double> fraction;
  Lanes<double> shortfall;
};

// The library's vector form is slower, and less exact.
FOOTHILL_FORMULA Lanes<double> log(Lanes<double> x) {
  const DoubleLogParts parts(x);
  const auto small = parts.fraction + mul_add(parts.exponent, kLn2Low, -parts.shortfall);
  return except_where<library_log>(parts.is_special, x, mul_add(parts.exponent, kLn2High, small));
}

// Programs count digits with it, and the library's vector form misses at some powers of ten.
FOOTHILL_FORMULA Lanes<double> log10(Lanes<double> x) {
  const DoubleLogParts parts(x);
  // Both products of this short part are exact, and the error of their sum is kept.
  const auto head = reinterpret<double>(bits_of(parts.fraction) & -(int64_t{1} << 32));
  const auto power = parts.exponent * 0x1.34413508p-2;
  const auto lead = head * 0x1.bcb7b15p-2;
  const auto sum = power + lead;
  const auto small = mul_add(parts.exponent, 0x1.f79fef311f12bp-34, head * 0x1.37287195355bbp-33);
  const auto rest = mul_add((parts.fraction - head) - parts.shortfall, kLog10E, small);
  return except_where<library_log10>(parts.is_special, x, sum + (rest + ((power - sum) + lead)));
}

// ---- The complex exponential, with the special values of C99's Annex G

// factor * e^x, which may be finite although e^x is not.
FOOTHILL_FORMULA double times_exp(double factor, double x) {
  if (x <= 700) return factor * ::exp(x);
  const double root = ::exp(x / 4);
  return factor * root * root * root * root;
}

FOOTHILL_FORMULA Complex<double> complex_exp(Complex<double> z) {
  if (z.imag == 0) return {::exp(z.real), z.imag};
  if (::fabs(z.real) == kInfinity && !(::fabs(z.imag) < kInfinity)) {
    if (z.real > 0) return {kInfinity, kNaN};
    return {0, ::copysign(0.0, z.imag)};
  }
  return {times_exp(::cos(z.imag), z.real), times_exp(::sin(z.imag), z.real)};
}

template <class P>
FOOTHILL_FORMULA Lanes<Complex<P>> exp(Lanes<Complex<P>> z) {
  return each_lane<complex_exp>(z);
}
