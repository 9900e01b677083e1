#include "operators/number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace foothill::test {
namespace {

static_assert(std::numeric_limits<Real>::digits >= 64);

struct Format {
  const char* name;
  int bytes;
  Kind kind;
  bool is_signed = false;
  int fraction_bits = 0;

  [[nodiscard]] int exponent_bits() const { return (8 * bytes) - 1 - fraction_bits; }
  [[nodiscard]] int bias() const { return (1 << (exponent_bits() - 1)) - 1; }
  // The exponent of the last place of a finite, non-zero value.
  [[nodiscard]] int last_place(Real value) const {
    return std::max(std::ilogb(value), 1 - bias()) - fraction_bits;
  }
};

Format format(Type type) {
  using enum Kind;
  switch (type) {
      // clang-format off
    case boolean: return {"bool", 1, truth};
    case u8: return {"u8", 1, integer};
    case u16: return {"u16", 2, integer};
    case u32: return {"u32", 4, integer};
    case u64: return {"u64", 8, integer};
    case s8: return {"s8", 1, integer, true};
    case s16: return {"s16", 2, integer, true};
    case s32: return {"s32", 4, integer, true};
    case s64: return {"s64", 8, integer, true};
    case f16: return {"f16", 2, floating, true, 10};
    case bf16: return {"bf16", 2, floating, true, 7};
    case f32: return {"f32", 4, floating, true, 23};
    case f64: return {"f64", 8, floating, true, 52};
    case c32: return {"c32", 4, complex};
    case c64: return {"c64", 8, complex};
    default: return {"c128", 16, complex};
      // clang-format on
  }
}

Real round_to(Real value, const Format& to) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int place = to.last_place(value);
  const Real rounded = std::scalbn(std::rint(std::scalbn(value, -place)), place);
  return rounded != 0 && std::ilogb(rounded) > to.bias() ? value * INFINITY : rounded;
}

uint64_t encode(Real value, const Format& to) {
  if (to.kind == Kind::truth) return value != 0 ? 1 : 0;
  if (to.kind == Kind::integer) {
    return value < 0 ? 0 - static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
  }
  const Real magnitude = std::fabs(round_to(value, to));
  const uint64_t infinity = ((uint64_t{1} << to.exponent_bits()) - 1) << to.fraction_bits;
  uint64_t bits = 0;
  if (!std::isfinite(magnitude)) {
    bits = infinity | (std::isnan(magnitude) ? uint64_t{1} << (to.fraction_bits - 1) : 0);
  } else if (magnitude != 0) {
    // The leading one of a normal number adds the last 1 to its exponent.
    const int place = to.last_place(magnitude);
    bits = (static_cast<uint64_t>(place + to.fraction_bits + to.bias() - 1) << to.fraction_bits) +
           static_cast<uint64_t>(std::scalbn(magnitude, -place));
  }
  return bits | (std::signbit(value) ? uint64_t{1} << ((8 * to.bytes) - 1) : 0);
}

Real decode(uint64_t bits, const Format& from) {
  const int unused = 64 - (8 * from.bytes);
  const auto extended = static_cast<int64_t>(bits << unused) >> unused;
  if (from.kind == Kind::truth) return bits != 0 ? 1 : 0;
  if (from.kind == Kind::integer) return from.is_signed ? Real(extended) : Real(bits);
  const uint64_t one = uint64_t{1} << from.fraction_bits;
  const uint64_t fraction = bits % one;
  const int all_ones = (1 << from.exponent_bits()) - 1;
  const int exponent = static_cast<int>(bits >> from.fraction_bits) & all_ones;
  Real magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent != all_ones) {
    magnitude = std::scalbn(Real(exponent == 0 ? fraction : one + fraction),
                            std::max(exponent, 1) - from.bias() - from.fraction_bits);
  }
  return extended < 0 ? -magnitude : magnitude;
}

bool is_wide_unsigned(Type type) { return type == u16 || type == u32 || type == u64; }

}  // namespace

const Types& all_types() {
  static const Types types{boolean, u8,  s8,  s16, s32,  s64, f16, bf16,
                           f32,     f64, c32, c64, c128, u16, u32, u64};
  return types;
}

std::string name(Type type) { return format(type).name; }
int64_t size(Type type) { return format(type).bytes; }
Kind kind(Type type) { return format(type).kind; }

Type part(Type type) {
  if (type == c32) return f16;
  if (type == c64) return f32;
  return type == c128 ? f64 : type;
}

Number read(const std::byte* from, Type type) {
  if (kind(type) == Kind::complex) {
    return {read(from, part(type)).real(), read(from + (size(type) / 2), part(type)).real()};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, from, size(type));
  return decode(bits, format(type));
}

void write(std::byte* to, Type type, Number value) {
  const uint64_t bits = encode(value.real(), format(part(type)));
  std::memcpy(to, &bits, size(part(type)));
  if (kind(type) == Kind::complex) write(to + (size(type) / 2), part(type), value.imag());
}

Number convert(Number value, Type type) {
  if (kind(type) >= Kind::floating) {
    const Format to = format(part(type));
    return {round_to(value.real(), to), round_to(value.imag(), to)};
  }
  std::array<std::byte, 8> bytes{};
  write(bytes.data(), type, value);
  return read(bytes.data(), type);
}

bool identical(Number a, Number b) {
  const auto same = [](Real x, Real y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  };
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

std::optional<Type> promote(Type a, Type b) {
  if (a == b) return a;
  if (is_wide_unsigned(a) || is_wide_unsigned(b)) return {};
  // In the order of all_types().
  // clang-format off
  constexpr Type kTable[13][13] = {
      {boolean, u8, s8, s16,  s32,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {u8,   u8,   s16,  s16,  s32,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {s8,   s16,  s8,   s16,  s32,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {s16,  s16,  s16,  s16,  s32,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {s32,  s32,  s32,  s32,  s32,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {s64,  s64,  s64,  s64,  s64,  s64,  f16,  bf16, f32,  f64,  c32,  c64,  c128},
      {f16,  f16,  f16,  f16,  f16,  f16,  f16,  f32,  f32,  f64,  c32,  c64,  c128},
      {bf16, bf16, bf16, bf16, bf16, bf16, f32,  bf16, f32,  f64,  c32,  c64,  c128},
      {f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f64,  c64,  c64,  c128},
      {f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  c128, c128, c128},
      {c32,  c32,  c32,  c32,  c32,  c32,  c32,  c32,  c64,  c128, c32,  c64,  c128},
      {c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c128, c64,  c64,  c128},
      {c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128}};
  // clang-format on
  const auto place = [](Type type) {
    return std::ranges::find(all_types(), type) - all_types().begin();
  };
  return kTable[place(a)][place(b)];
}

std::optional<Type> promote_with_scalar(Type tensor, Type scalar) {
  switch (kind(scalar)) {
    case Kind::truth:
      return tensor;
    case Kind::integer:
      if (tensor != boolean) return tensor;
      return is_wide_unsigned(scalar) ? std::nullopt : std::optional(scalar);
    case Kind::floating:
      if (is_wide_unsigned(tensor)) return {};
      return kind(tensor) >= Kind::floating ? tensor : f32;
    default:
      if (is_wide_unsigned(tensor)) return {};
      if (kind(tensor) == Kind::complex) return tensor;
      if (tensor == f16) return c32;
      return tensor == f64 ? c128 : c64;
  }
}

}  // namespace foothill::test
