// Roots and powers of reals, with the special values of C99. It follows exponential.inc.

template <class T>
  requires(Lanes<T>::kFloating)
FOOTHILL_FORMULA Lanes<T> sqrt(Lanes<T> x) {
  return real_sqrt(x);
}

template <class T>
  requires(Lanes<T>::kFloating)
FOOTHILL_FORMULA Lanes<T> rsqrt(Lanes<T> x) {
  return 1 / real_sqrt(x);
}

// log2(x) = high + low, to about 32 bits. Where that is infinite or NaN, only `high` counts.
struct WideLog2 {
  Lanes<float> high;
  Lanes<float> low;
};

// log2(1 + f) is z * w(z^2), with z = f / (2 + f). Each `lost` is the rounding error of a step.
FOOTHILL_FORMULA WideLog2 wide_log2(Lanes<float> x) {
  constexpr double kSlope = 2 * kLog2E;
  const auto [exponent, f] = log_parts(x);
  const auto reciprocal = 1 / (2 + f);
  const auto z = f * reciprocal;
  const auto z_lost = fused(-z, f, fused(z, -2, f)) * reciprocal;
  const auto square = z * z;
  const auto higher = polynomial(square, 0.9617967F, 0.5770788F, 0.41192725F, 0.3364908F);
  const auto w = fused(square, higher, kSlope);
  const auto w_lost = fused(square, higher, kSlope - w) +
                      fused(fused(z, z, -square), higher, lost_in_float(kSlope));
  const auto high = fused(z, w, exponent);
  const auto high_lost = fused(z, w, exponent - high);
  return {high, fused(z_lost, fused(square, kSlope, kSlope), fused(z, w_lost, high_lost))};
}

FOOTHILL_FORMULA Lanes<float> pow(Lanes<float> base, Lanes<float> exponent) {
  const auto [high, low] = wide_log2(abs(base));
  const auto product = exponent * high;
  const auto shifted_n = product + kExponentShifter;
  const auto rest = fused(exponent, low, fused(exponent, high, kExponentShifter - shifted_n));
  auto power = times_power_of_two(exp2_near_zero(rest), shifted_n);

  const auto in_range = abs(product) < 200;
  if (any(!in_range)) {
    // 0 times an infinity is a NaN product, but the power is 1.
    const auto is_one = exponent == 0 || base == 1 || (base == -1 && is_infinite(exponent));
    const auto limit = select(product < 0, 0, product * kInfinity);
    power = select(in_range, power, select(is_one, 1, limit));
  }
  if (any(has_sign_bit(base))) {
    const auto is_whole = trunc(exponent) == exponent;
    const auto is_odd = is_whole && trunc(exponent * 0.5) != exponent * 0.5;
    power = select(is_odd, times_sign(power, base), power);
    power = select(!is_whole && base < 0 && base > -kInfinity, kNaN, power);
  }
  return power;
}

FOOTHILL_FORMULA double library_pow(double base, double exponent) { return ::pow(base, exponent); }

FOOTHILL_FORMULA Lanes<double> pow(Lanes<double> base, Lanes<double> exponent) {
  return FOOTHILL_FROM_LIBRARY(pow, base, exponent);
}

// By repeated squaring, which wraps. A negative exponent gives 0, unless the base is 1 or -1.
template <class T>
  requires(Lanes<T>::kInteger || Lanes<T>::kBoolean)
FOOTHILL_FORMULA Lanes<T> pow(Lanes<T> base, Lanes<T> exponent) {
  auto power = one_if<Lanes<T>>(exponent >= 0 || abs(base) == 1);
  for (auto bits = select(exponent < 0, exponent & 1, exponent); any(bits != 0); bits = bits >> 1) {
    power = select((bits & 1) != 0, power * base, power);
    base = base * base;
  }
  return power;
}
