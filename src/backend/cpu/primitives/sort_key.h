#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace foothill::cpu {

// Integers in the order of the values. Both zeros are equal, and NaNs are greatest.
inline int32_t sort_key(int32_t value) { return value; }
inline int64_t sort_key(int64_t value) { return value; }
// It works on the bits, so that a loop of it is vectorised.
inline int32_t sort_key(float value) {
  constexpr int32_t kInfinity = 0x7F800000;
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t size = bits & INT32_MAX;
  const int32_t key = bits < 0 ? -size : size;
  return size > kInfinity ? INT32_MAX : key;
}
inline int64_t sort_key(double value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto size = std::bit_cast<int64_t>(std::abs(value));
  return value < 0 ? -size : size;
}

}  // namespace foothill::cpu
