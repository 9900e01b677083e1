// The vectorised loops over one query's scores. Each works in whole vectors, so the arrays need
// room for kOverrun floats past `count`, which it may overwrite.
#pragma once

#include <cstdint>

#include "backend/cpu/simd/registry.h"

namespace foothill::cpu {

struct AttentionKernels {
  static constexpr int64_t kOverrun = kLargestVector / sizeof(float);
  // A lower exponent gives 0. It adds nothing beside the largest weight, and subnormals are slow.
  static constexpr float kNegligible = -60;

  // x = scale * x + shift, or -inf wherever the shift is -inf. The shifts may be null. Returns the
  // largest that is not NaN.
  float (*score)(float* x, const float* shifts, int64_t count, float scale);
  // x = exp(x - largest) * factor, after `score`. Returns their sum.
  float (*exponentiate)(float* x, int64_t count, float largest, float factor);
  // slopes = (slopes - mean) * weights * scale
  void (*centre)(float* slopes, const float* weights, int64_t count, float mean, float scale);
  // Sets a shift to -inf wherever the mask is not 0. It touches nothing past `count`.
  void (*hide)(float* shifts, const std::byte* mask, int64_t count);
};

}  // namespace foothill::cpu
