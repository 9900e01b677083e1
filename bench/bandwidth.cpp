// STREAM's copy and triad with non-temporal stores. They share no code with the library.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bandwidth.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "device.h"
#include "harness.h"

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A copy if `b` is null.
void stream_floats(float* out, const float* a, const float* b, size_t count) {
  const hn::ScalableTag<float> tag;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    auto value = hn::Load(tag, a + i);
    if (b != nullptr) value = hn::MulAdd(hn::Set(tag, 3.0F), hn::Load(tag, b + i), value);
    hn::Stream(value, tag, out + i);
  }
  hwy::FlushStream();
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(stream_floats);

void add_bandwidth_benchmarks() {
  constexpr int64_t kCount = 64 << 20;
  constexpr int64_t kBytes = kCount * sizeof(float);
  constexpr int64_t kChunk = 1 << 18;
  for (const int arrays : {2, 3}) {
    add_benchmark(arrays == 2 ? "bandwidth/copy/64M" : "bandwidth/triad/64M", arrays * kBytes,
                  [arrays] {
                    std::vector<std::shared_ptr<std::byte>> memory;
                    for (int i = 0; i < arrays; ++i) {
                      memory.push_back(device_memory(kBytes));
                      fill({memory.back().get(), kBytes}, Type::f32);
                    }
                    return [memory, arrays] {
#pragma omp parallel for schedule(static)
                      for (int64_t at = 0; at < kCount; at += kChunk) {
                        const auto floats = [&](int i) {
                          return reinterpret_cast<float*>(memory[i].get()) + at;
                        };
                        HWY_DYNAMIC_DISPATCH(stream_floats)(
                            floats(0), floats(1), arrays == 3 ? floats(2) : nullptr, kChunk);
                      }
                    };
                  });
  }
}

}  // namespace bench
#endif
