// The hyperbolic functions of reals and their inverses, within 2 ULP for floats. It follows
// exponential.inc, which has tanh.

FOOTHILL_FORMULA double library_sinh(double x) { return ::sinh(x); }
FOOTHILL_FORMULA double library_cosh(double x) { return ::cosh(x); }
FOOTHILL_FORMULA double library_asinh(double x) { return ::asinh(x); }
FOOTHILL_FORMULA double library_acosh(double x) { return ::acosh(x); }
FOOTHILL_FORMULA double library_atanh(double x) { return ::atanh(x); }

FOOTHILL_FORMULA Lanes<double> sinh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(sinh, x); }
FOOTHILL_FORMULA Lanes<double> cosh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(cosh, x); }
FOOTHILL_FORMULA Lanes<double> asinh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(asinh, x); }
FOOTHILL_FORMULA Lanes<double> acosh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(acosh, x); }
FOOTHILL_FORMULA Lanes<double> atanh(Lanes<double> x) { return FOOTHILL_FROM_LIBRARY(atanh, x); }

// ---- sinh and cosh, by the addition formulas, which need no division

// Up to here, 2^n and 2^-n are normal numbers.
inline constexpr float kLargestHyperbolicAngle = 86;

// An angle as n * ln(2) + rest. At n * ln(2), sinh is up - down and cosh is up + down.
struct HyperbolicParts {
  Lanes<float> up;
  Lanes<float> down;
  Lanes<float> rest;
};

FOOTHILL_FORMULA HyperbolicParts hyperbolic_parts(Lanes<float> size) {
  const auto [shifted_n, rest] = exp_parts(size);
  const auto up = power_of_two(shifted_n, -1);
  return {up, reinterpret<float>((252 << 23) - bits_of(up)), rest};
}

// (value * (cosh(r) - 1) + slope * (sinh(r) - r)) / r^2, for |r| <= ln(2) / 2.
FOOTHILL_FORMULA Lanes<float> hyperbolic_curvature(Lanes<float> value, Lanes<float> slope,
                                                   Lanes<float> r) {
  return fused(value, polynomial(r * r, 0.5F, 0.04166646F, 0.0013935426F),
               slope * r * polynomial(r * r, 0.16666543F, 0.00836654F));
}

FOOTHILL_FORMULA Lanes<float> sinh(Lanes<float> x) {
  const auto [up, down, r] = hyperbolic_parts(abs(x));
  const auto size =
      fused(r * r, hyperbolic_curvature(up - down, up + down, r), fused(up + down, r, up - down));
  return except_where<library_sinh>(abs(x) > kLargestHyperbolicAngle, x, times_sign(size, x));
}

FOOTHILL_FORMULA Lanes<float> cosh(Lanes<float> x) {
  const auto [up, down, r] = hyperbolic_parts(abs(x));
  const auto small = fused(r * r, hyperbolic_curvature(up + down, up - down, r), down);
  return except_where<library_cosh>(abs(x) > kLargestHyperbolicAngle, x,
                                    up + fused(up - down, r, small));
}

// ---- The inverses

// Up to here, a square cannot overflow.
inline constexpr float kLargestSquarable = 0x1p63F;

// ln(1 + head + tail), for terms from 0 to 2^125. Their sum is not rounded where that would show.
FOOTHILL_FORMULA Lanes<float> log1p_of_sum(Lanes<float> head, Lanes<float> tail) {
  const auto exponent = nearest_exponent_bits(head + 1 + tail);
  const auto scale = reinterpret<float>((127 << 23) - exponent);
  head = fused(head, scale, scale - 1);
  tail = tail * scale;
  const auto f = head + tail;
  return fused(convert<float>(exponent >> 23), kLn2, head + fused(f * f, log_curvature(f), tail));
}

FOOTHILL_FORMULA Lanes<float> asinh(Lanes<float> x) {
  const auto root_less_one = x * x / (1 + real_sqrt(fused(x, x, 1)));
  return except_where<library_asinh>(abs(x) > kLargestSquarable, x,
                                     times_sign(log1p_of_sum(abs(x), root_less_one), x));
}

FOOTHILL_FORMULA Lanes<float> acosh(Lanes<float> x) {
  const auto usual = log1p_of_sum(real_sqrt(fused(x, x, -1)), x - 1);
  return except_where<library_acosh>(x > kLargestSquarable, x, select(x < 1, kNaN, usual));
}

// (1 + a) / (1 - a) is 1 + 2a + 2a^2 / (1 - a).
FOOTHILL_FORMULA Lanes<float> atanh(Lanes<float> x) {
  const auto size = abs(x);
  const auto twice = size + size;
  const auto usual = 0.5 * log1p_of_sum(twice, twice * size / (1 - size));
  return times_sign(
      select(size < 1, usual, select(size == 1, Lanes<float>::constant(kInfinity), kNaN)), x);
}
