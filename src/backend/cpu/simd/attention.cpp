// Compiles the loops of attention.h for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "backend/cpu/simd/attention.h"
#include "backend/cpu/simd/greatest-inl.h"
#include "backend/cpu/simd/raw-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {
namespace {

#include "formula/maths/exponential.inc"

using Floats = Vector<float>;
constexpr int64_t kLanes = kVectorBytes / sizeof(float);
constexpr float kMasked = -std::numeric_limits<float>::infinity();

HWY_INLINE Floats load_floats(const float* from) { return hn::LoadU(Tag<float>(), from); }
HWY_INLINE void store_floats(Floats value, float* to) { hn::StoreU(value, Tag<float>(), to); }

template <bool kShifts>
HWY_INLINE float score_row(float* x, const float* shifts, int64_t count, float scale) {
  // The two take turns, so that a comparison need not wait for the last.
  Floats older = splat(kMasked);
  Floats newer = older;
  for (int64_t at = 0; at < count; at += kLanes) {
    Floats scores = load_floats(x + at);
    if constexpr (kShifts) {
      const Floats shift = load_floats(shifts + at);
      scores = hn::IfThenElse(hn::Eq(shift, splat(kMasked)), shift,
                              hn::MulAdd(scores, splat(scale), shift));
    } else {
      scores = hn::Mul(scores, splat(scale));
    }
    if (HWY_UNLIKELY(count - at < kLanes)) {
      scores = hn::IfThenElse(hn::FirstN(Tag<float>(), count - at), scores, splat(kMasked));
    }
    store_floats(scores, x + at);
    const Floats most = hn::IfThenElse(hn::Gt(scores, older), scores, older);
    older = newer;
    newer = most;
  }
  return greatest_lane(hn::Max(older, newer));
}

float score(float* x, const float* shifts, int64_t count, float scale) {
  return shifts == nullptr ? score_row<false>(x, shifts, count, scale)
                           : score_row<true>(x, shifts, count, scale);
}

float exponentiate(float* x, int64_t count, float largest, float factor) {
  const Floats subtracted = splat(largest == kMasked ? 0 : largest);
  const Floats negligible = splat(AttentionKernels::kNegligible);
  Floats sum = hn::Zero(Tag<float>());
  for (int64_t at = 0; at < count; at += kLanes) {
    const Floats difference = hn::Sub(load_floats(x + at), subtracted);
    const auto vanishes = hn::Lt(difference, negligible);
    const Lanes<float> argument{from_highway(hn::IfThenZeroElse(vanishes, difference))};
    const Floats weight =
        hn::IfThenZeroElse(vanishes, hn::Mul(to_highway(exp(argument).raw), splat(factor)));
    sum = hn::Add(sum, weight);
    store_floats(weight, x + at);
  }
  return hn::GetLane(hn::SumOfLanes(Tag<float>(), sum));
}

void centre(float* slopes, const float* weights, int64_t count, float mean, float scale) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Floats centred = hn::Sub(load_floats(slopes + at), splat(mean));
    store_floats(hn::Mul(hn::Mul(centred, load_floats(weights + at)), splat(scale)), slopes + at);
  }
}

// The compiler vectorises this loop for the target.
void hide(float* HWY_RESTRICT shifts, const std::byte* HWY_RESTRICT mask, int64_t count) {
  for (int64_t at = 0; at < count; ++at) {
    const float shift = shifts[at];
    shifts[at] = mask[at] == std::byte{0} ? shift : kMasked;
  }
}

constexpr AttentionKernels kAttentionKernels{
    .score = score,
    .exponentiate = exponentiate,
    .centre = centre,
    .hide = hide,
};

[[maybe_unused]] const bool kRegistered = register_for_target(HWY_TARGET, kAttentionKernels);

}  // namespace
}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
