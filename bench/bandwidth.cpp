// Loops like STREAM's copy and triad, with non-temporal stores. They share no code with the
// library. Reading is slower than writing, so there is one for each mix of the two.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bandwidth.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>

#include "device.h"
#include "harness.h"

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void stream_sum(float* out, const float* const* inputs, int input_count, size_t count) {
  const hn::ScalableTag<float> tag;
  const float* const a = inputs[0];
  const float* const b = inputs[1];
  const float* const c = inputs[2];
  const float* const d = inputs[3];
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    auto sum = hn::Load(tag, a + i);
    if (input_count > 1) sum = hn::Add(sum, hn::Load(tag, b + i));
    if (input_count > 2) sum = hn::Add(sum, hn::Load(tag, c + i));
    if (input_count > 3) sum = hn::Add(sum, hn::Load(tag, d + i));
    hn::Stream(sum, tag, out + i);
  }
  hwy::FlushStream();
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(stream_sum);

namespace {

constexpr int kMostInputs = 4;
constexpr int64_t kCount = 64 << 20;
constexpr int64_t kBytes = kCount * sizeof(float);

Call prepare_loop(int input_count) {
  std::vector<std::shared_ptr<std::byte>> arrays;
  for (int i = 0; i <= input_count; ++i) {
    fill({arrays.emplace_back(device_memory(kBytes)).get(), kBytes}, Type::f32);
  }
  return [arrays, input_count] {
    constexpr int64_t kChunk = 1 << 18;
#pragma omp parallel for schedule(static)
    for (int64_t at = 0; at < kCount; at += kChunk) {
      std::array<float*, kMostInputs + 1> floats{};
      for (int i = 0; i <= input_count; ++i)
        floats[i] = reinterpret_cast<float*>(arrays[i].get()) + at;
      HWY_DYNAMIC_DISPATCH(stream_sum)(floats[0], &floats[1], input_count, kChunk);
    }
  };
}

}  // namespace

void add_bandwidth_benchmarks() {
  for (int inputs = 1; inputs <= kMostInputs; ++inputs) {
    add_benchmark("bandwidth/" + std::to_string(inputs) + ":1/64M", {inputs * kBytes, kBytes},
                  [inputs] { return prepare_loop(inputs); });
  }
}

}  // namespace bench
#endif
