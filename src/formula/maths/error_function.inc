// The error function and the normal distribution, for float lanes. Follows logistic.inc.

FOOTHILL_FORMULA Floats erf(Floats x) {
  const Floats t = at_most(abs(x), 4);
  const Floats near_zero = fused(t,
                                 polynomial(t * t, 0.12837912F, -0.37612325F, 0.11280175F,
                                            -0.026711227F, 0.004917484F, -0.00056312163F),
                                 t);
  // The eighth root of erfc is smooth enough for a short polynomial, which saves an exponential.
  const Floats eighth_root = polynomial(t - 1, 0.7935802F, -0.26177916F, -0.040449057F,
                                        0.018653475F, 0.0027919854F, -0.0015504989F, 0.0001454372F);
  const Floats fourth_root = eighth_root * eighth_root;
  const Floats root = fourth_root * fourth_root;
  return times_sign(select(t < 1, near_zero, fused(-root, root, 1)), x);
}

// The tails below are fitted as corrections to the exponent, where they cost no further rounding,
// and as polynomials in v = t / (t + 2), which takes the half line to [0, 1).

// The normal density has left nothing of any float from here on.
inline constexpr float kNormalTailEnd = 19;

// correction - a * b
FOOTHILL_FORMULA Exponent gaussian_exponent(Floats a, Floats b, Floats correction) {
  const Floats high = fused(-a, b, correction);
  return {high, fused(-a, b, -high) + correction};
}

// offset + g, where the normal distribution function at -t is exp(g - t^2 / 2) / (t + 2).
FOOTHILL_FORMULA Floats normal_tail_correction(Floats v, double offset) {
  // Even and odd terms apart, because all that follows waits for this.
  const Floats square = v * v;
  const Floats even =
      polynomial(square, offset, -0.36913142F, 0.028532738F, 0.05205917F, 0.44441807F, 0.17924969F);
  const Floats odd =
      polynomial(square, -0.5957662F, -0.09790411F, 0.10252681F, -0.15412594F, -0.50875026F);
  return fused(odd, v, even);
}

// Twice the normal distribution function at -x * sqrt(2).
FOOTHILL_FORMULA Floats erfc(Floats x) {
  const Floats t = at_most(abs(x), kNormalTailEnd);
  const Floats sum = t + 1.4142135F;
  const auto e = falling_exp(gaussian_exponent(t, t, normal_tail_correction(t / sum, kLn2 / 2)));
  const Floats tail = e.value / sum * e.scale;
  return select(x < 0, 2 - tail, tail);
}

// x times the normal distribution function at x.
FOOTHILL_FORMULA Floats gelu(Floats x) {
  // Nothing is left of the tail by here, and its power of two can still be applied in one step.
  const Floats t = at_most(abs(x), 15);
  const Floats v = t / (t + 2);
  const Exponent z = gaussian_exponent(t, 0.5F * t, normal_tail_correction(v, 0));
  const auto [shifted_n, rest] = exp_parts(z.high);
  const Floats tail = times_power_of_two(v * exp_near_zero(rest + z.low), shifted_n);
  return (x * one_if<Floats>(x > 0)) - tail;
}

// factor times the derivative of gelu. At -t that is (root - t) * exp(h(v) - t^2 / 2), and at t
// it is 1 minus that. With the root taken out, nothing cancels near it.
FOOTHILL_FORMULA Floats times_gelu_slope(Floats factor, Floats x) {
  constexpr double kRoot = 0.7517915246935646;
  const Floats t = at_most(abs(x), kNormalTailEnd);
  const Floats h = polynomial(t / (t + 2), -0.40785092F, -0.5312337F, -0.08531241F, 0.052142724F,
                              0.07454015F, -0.04437157F, 0.11958001F, -0.14742444F, 0.050999418F);
  const auto e = falling_exp(gaussian_exponent(t, 0.5F * t, h));
  const Floats tail = fused(kRoot - t, e.value, lost_in_float(kRoot) * e.value);
  return select(x < 0, factor * tail * e.scale, factor * fused(-tail, e.scale, 1));
}
