// Sinc, the logarithm of the gamma function and its derivative, and the inverse of erf. Float lanes
// are within 4 ULP. Needs exponential.inc and trigonometry.inc.

// ---- Tools for floats that are computed in double. They are good to about 12 digits.

// sin(pi * x) / pi. The roots at the integers are factors, so they are exact.
FOOTHILL_FORMULA Lanes<double> coarse_wave(Lanes<double> x) {
  const auto rest = mul_add(round(x * 0.5), -2, x);
  const auto square = rest * rest;
  return rest * (1 - square) *
         polynomial(square, 1, -0.644934066825942, 0.166808357898591, -0.0239434612611457,
                    0.00220436465128003, -0.000141661672415308, 6.68591767717568e-06,
                    -2.18708194121269e-07);
}

// Of a positive normal number.
FOOTHILL_FORMULA Lanes<double> coarse_log(Lanes<double> x) {
  const DoubleLogParts parts(x);
  return mul_add(parts.exponent, kLn2, parts.fraction - parts.shortfall);
}

// ---- Sinc

struct CoarseSinc {
  static FOOTHILL_FORMULA Lanes<double> apply(Lanes<double> x) { return coarse_wave(x) / x; }
};

// Adding 0 makes the zeros at the integers all positive.
FOOTHILL_FORMULA Lanes<float> sinc(Lanes<float> x) {
  return select(x == 0, 1, in_double<CoarseSinc>(x) + 0);
}

FOOTHILL_FORMULA Lanes<double> sinc(Lanes<double> x) {
  const auto nearest = round(x);
  const auto ratio = sin(kPi * (x - nearest)) / (kPi * x);
  const auto usual = select(nearest == 2 * round(nearest * 0.5), ratio, -ratio);
  return select(x == nearest && is_finite(x), one_if<Lanes<double>>(x == 0), usual);
}

// ---- The gamma family. A negative x is reflected to 1 - x. The recurrence then carries the
// argument four steps up, to where a polynomial can stand in for Stirling's series.

struct GammaSteps {
  explicit FOOTHILL_FORMULA GammaSteps(Lanes<double> x) {
    const auto start = select(x < 0, 1 - x, x);
    const auto outer = start * (start + 3);
    end = start + 4;
    product = outer * (outer + 2);
    derivative = mul_add(start, 4, 6) * (outer + 1);
  }

  Lanes<double> end;
  Lanes<double> product;     // Of the four arguments before `end`.
  Lanes<double> derivative;  // Of `product`.
};

struct CoarseLgamma {
  static FOOTHILL_FORMULA Lanes<double> apply(Lanes<double> x) {
    constexpr double kLogOfRootTwoPi = 0.91893853320467274;
    const GammaSteps steps(x);
    const auto inverse = 1 / steps.end;
    const auto series = polynomial(inverse * inverse, 0.0833333330072739, -0.00277770627591683,
                                   0.0007893756835371, -0.000497600448409318);
    const auto at_end = mul_add(steps.end - 0.5, coarse_log(steps.end),
                                mul_add(inverse, series, kLogOfRootTwoPi - steps.end));
    auto divisor = steps.product;
    if (any(x < 0)) divisor = select(x < 0, divisor / abs(coarse_wave(x)), divisor);
    return times_sign(at_end - coarse_log(divisor), x);
  }
};

struct CoarseDigamma {
  static FOOTHILL_FORMULA Lanes<double> apply(Lanes<double> x) {
    const GammaSteps steps(x);
    const auto inverse = 1 / steps.end;
    const auto series = polynomial(inverse * inverse, 0.0833333279612289, -0.00833247144753242,
                                   0.0039246588996585, -0.00326185184890686);
    const auto at_end = mul_add(inverse, mul_add(inverse, -series, -0.5), coarse_log(steps.end));
    const auto at_start = at_end - (steps.derivative / steps.product);
    if (!any(x < 0)) return at_start;
    const auto cotangent = coarse_wave(x + 0.5) / coarse_wave(x);
    return select(x < 0, mul_add(cotangent, -kPi, at_start), at_start);
  }
};

// The coarse forms know nothing of poles, infinities and NaN, and near a root they cancel too many
// of their digits.
FOOTHILL_FORMULA Truths<float> needs_precise_form(Lanes<float> x, Lanes<float> coarse) {
  return abs(coarse) < 0x1p-10 || (x <= 0 && x == round(x)) || !is_finite(x);
}

FOOTHILL_FORMULA Lanes<float> lgamma(Lanes<float> x) {
  const auto coarse = in_double<CoarseLgamma>(x);
  return except_where<library_lgamma>(needs_precise_form(x, coarse), x, coarse);
}

// Below 10, the recurrence carries x to 2 + t, with t from -3/4 to 1/4. The roots at 1 and 2 then
// lie at t = 0, which is a factor. From 10 on it is Stirling's series.
FOOTHILL_FORMULA Lanes<double> lgamma(Lanes<double> x) {
  constexpr int kSteps = 10;
  constexpr double kLogOfRootTwoPiLessHalf = 0.41893853320467274;
  const auto is_large = x >= kSteps;
  const auto n = floor(x + 0.75);
  const auto t = x - n;
  auto product = select(n == 0, mul_add(x, x, x), select(n == 1 || is_large, x, 1));
  for (int step = 2; step < kSteps; ++step) {
    product = select(n > step && !is_large, product * (t + step), product);
  }
  const auto logarithm = log(product);
  const auto near_two =
      polynomial(t, 0.42278433509846713, 0.3224670334241132, -0.06735230105319823,
                 0.02058080842778444, -0.007385551028649568, 0.0028905103307947477,
                 -0.001192753913439862, 0.0005096695185614742, -0.00022315470468798278,
                 9.945780353777825e-05, -4.492679365957888e-05, 2.0500993799998817e-05,
                 -9.445886656193155e-06, 4.426760701307675e-06, -1.8662273006662246e-06,
                 1.0097988830992574e-06, -1.2200711395016354e-06, -1.8113133156469553e-06,
                 -2.578971781823122e-06, -1.5632566725962541e-06, -4.938973877783741e-07);
  auto result = mul_add(t, near_two, select(n < 2, -logarithm, logarithm));
  if (any(is_large)) {
    const auto inverse = 1 / x;
    const auto series = polynomial(inverse * inverse, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680,
                                   1.0 / 1188, -691.0 / 360360, 1.0 / 156);
    const auto rest = mul_add(inverse, series, kLogOfRootTwoPiLessHalf);
    result = select(is_large, mul_add(x - 0.5, logarithm - 1, rest), result);
  }
  return except_where<library_lgamma>(!(x > 0 && x < kInfinity), x, result);
}

// log(x) - digamma(x) - 1 / (2 * x), for x >= 10. The coefficients are Bernoulli's B(n) / n.
FOOTHILL_FORMULA Lanes<double> digamma_tail(Lanes<double> x) {
  const auto inverse = 1 / (x * x);
  return inverse * polynomial(inverse, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132,
                              -691.0 / 32760, 1.0 / 12);
}

// Below 10 it is the difference from the value at the root, term by term, so that little cancels.
FOOTHILL_FORMULA Lanes<double> positive_digamma(Lanes<double> x) {
  constexpr int kSteps = 10;
  constexpr double kRoot = 1.4616321449683622;
  constexpr double kRestOfRoot = 9.549995429965697e-17;
  constexpr double kEndOfRoot = kRoot + kSteps;
  const auto distance = (x - kRoot) - kRestOfRoot;
  const auto end = x + kSteps;
  auto sum = (digamma_tail(Lanes<double>::constant(kEndOfRoot)) - digamma_tail(end)) +
             (0.5 * distance / (end * kEndOfRoot)) + log1p(distance / kEndOfRoot);
  for (int step = kSteps - 1; step >= 0; --step) {
    sum = sum + (distance / ((kRoot + step) * (x + step)));
  }
  if (!any(x >= kSteps)) return sum;
  return select(x >= kSteps, log(x) - (0.5 / x) - digamma_tail(x), sum);
}

// At zero it has the limit from that side. The other poles have no side, and give NaN.
struct PreciseDigamma {
  static FOOTHILL_FORMULA Lanes<double> apply(Lanes<double> x) {
    auto result = positive_digamma(select(x < 0, 1 - x, x));
    if (any(x < 0)) {
      const auto fraction = x - round(x);
      const auto reflected = result - (kPi / tan(kPi * fraction));
      result = select(x < 0, select(fraction == 0, kNaN, reflected), result);
    }
    return select(x == 0, -1 / x, result);
  }
};

FOOTHILL_FORMULA Lanes<double> digamma(Lanes<double> x) { return PreciseDigamma::apply(x); }

FOOTHILL_FORMULA Lanes<float> digamma(Lanes<float> x) {
  const auto coarse = in_double<CoarseDigamma>(x);
  const auto is_hard = needs_precise_form(x, coarse);
  if (any(is_hard)) [[unlikely]] {
    return select(is_hard, in_double<PreciseDigamma>(x), coarse);
  }
  return coarse;
}

// ---- The inverse of erf. As Giles observed, erfinv(x) / x is a gentle function of the depth
// -log(1 - x^2), and comes near to its square root.

FOOTHILL_FORMULA Lanes<float> erfinv(Lanes<float> x) {
  const auto depth = -log(fused(-x, x, 1));
  const auto central = polynomial(depth, 0.88622695F, 0.23201247F, 0.011558203F, -0.0023602173F,
                                  -9.204903e-05F, 1.6943528e-05F, 1.7014789e-05F, -5.7631614e-06F,
                                  8.8330364e-07F, -7.270377e-08F, 2.6140388e-09F);
  const auto in_tail = depth > 5;
  if (!any(in_tail)) return x * central;
  // No finite depth reaches 16.
  const auto root = real_sqrt(depth);
  const auto excess = polynomial(at_most(root, 4) - 3, -0.16702321F, 0.0016751372F, 0.00944579F,
                                 -0.0076399506F, 0.0056827036F, -0.003585156F, 0.0014966234F,
                                 -7.9066755e-05F, -0.00031911707F, 0.00013006933F);
  return select(in_tail, fused(x, root, x * excess), x * central);
}

// Halley's method, from a guess that joins the two limits of y^2 / depth, pi / 4 and 1.
FOOTHILL_FORMULA double precise_erfinv(double x) {
  constexpr double kHalfRootPi = 0.88622692545275801;
  const double size = ::fabs(x);
  if (size < 0x1p-27) return x * kHalfRootPi;
  if (size == 1) return x * kInfinity;
  const double depth = -::log1p(-size * size);
  double y = ::sqrt(depth * (depth + (9.5 * kPi / 4)) / (depth + 9.5));
  for (int step = 0; step < 2; ++step) {
    const double excess = size < 0.5 ? ::erf(y) - size : (1 - size) - ::erfc(y);
    const double newton = excess * kHalfRootPi * ::exp(y * y);
    y -= newton / (1 + (y * newton));
  }
  return ::copysign(y, x);
}

FOOTHILL_FORMULA Lanes<double> erfinv(Lanes<double> x) { return each_lane<precise_erfinv>(x); }
