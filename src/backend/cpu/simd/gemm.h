// The inner loops of matrix products. All arithmetic is in f32.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace foothill::cpu {

// How the elements of a matrix are stored.
enum class Stored : uint8_t { f32, f16, bf16, s8, s4 };
inline constexpr size_t kStoredCount = 5;

// Rounded down.
constexpr int64_t stored_bytes(Stored type, int64_t elements) {
  constexpr std::array<int64_t, kStoredCount> kBits{32, 16, 16, 8, 4};
  return elements * kBits[static_cast<size_t>(type)] >> 3;
}

// The kernels take quantised elements in runs of this many, which share a scale.
inline constexpr int64_t kQuantisedRun = 32;
inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kWidestPanel = 32;

template <class T>
struct FloatRows {
  // NOLINTNEXTLINE(*-explicit-*): like a pointer, it converts to its read-only form.
  operator FloatRows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {first, pitch};
  }

  T* first;
  int64_t pitch;  // In elements.

  T* operator[](int64_t row) const { return first + (row * pitch); }
};

// One or two panels of the second operand, which have `panel_width` columns each.
struct Panels {
  const float* first;
  int64_t pitch;         // To the next row. This and the next count floats.
  int64_t distance = 0;  // To the second panel.
};

// Runs of elements without gaps.
struct StoredRuns {
  const std::byte* first;
  int64_t pitch;  // In bytes.
  int64_t count;
  int64_t length;
  const float* scales = nullptr;  // Of quantised runs: length / kQuantisedRun for each, in order.
};

struct GemmKernels {
  template <class Function>
  using ByStored = std::array<Function*, kStoredCount>;

  // c[i][j] = the sum over k of a[i][k] * (element k of run j), for a few rows i. For s4, the rows
  // of `a` must have been through `order_for_s4`.
  ByStored<void(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b)>
      dot;
  // c[i][j] = the sum over k of a[i][k] * (element j of run k). Null for quantised elements.
  ByStored<void(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const StoredRuns& b)>
      combine;
  // The same for one row and long runs, which it sums in an order that suits main memory.
  ByStored<void(float* c, const float* a, const StoredRuns& b)> combine_streams;
  // Each run to a row of floats.
  ByStored<void(FloatRows<float> to, const StoredRuns& from)> widen;
  void (*order_for_s4)(float* to, const float* from, int64_t count);

  // Up to kTileRows rows and `panel_width` columns of c, set to or increased by a * panels.
  void (*tile)(FloatRows<float> c, FloatRows<const float> a, int64_t rows, const Panels& panels,
               int64_t depth, bool adds);
  // The same for two panels. Null where the sums would not fit the
  // registers.
  void (*double_tile)(FloatRows<float> c, FloatRows<const float> a, int64_t rows,
                      const Panels& panels, int64_t depth, bool adds);
  int64_t panel_width;
};

}  // namespace foothill::cpu
