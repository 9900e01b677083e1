// Foothill's own matrix products. They sum in f32, and the bits do not depend on the number of
// threads.
#pragma once

#include "backend/cpu/encoder.h"
#include "backend/cpu/gemm/float_output.h"
#include "backend/cpu/gemm/operand.h"

namespace foothill::cpu {

// Up to here, reading the second operand again for each few rows may be cheaper than packing it.
inline constexpr int64_t kMostStreamedRows = 20;
// So many rows pass a block of the second operand before it is packed again.
inline constexpr int64_t kMostBlockRows = 170 * kTileRows;

// What the threads of one product share. `a` holds f32 rows without gaps.
struct Gemm {
  [[nodiscard]] int batch_axes() const { return out.rank - 2; }

  [[nodiscard]] OperandReader second_operand(int64_t batch) const {
    GemmOperand moved = operand;
    moved.values = operand.values.moved_by(distance_to(b, batch_axes(), batch));
    return {machine, moved, depth};
  }

  [[nodiscard]] FloatRows<const float> rows_of_first(int64_t batch, int64_t row, int64_t k) const {
    const int64_t pitch = rows == 1 ? 0 : a.strides[a.rank - 2];
    return {reinterpret_cast<const float*>(first_element(a)) + distance_to(a, batch_axes(), batch) +
                (row * pitch) + k,
            pitch};
  }

  [[nodiscard]] bool has_float_rows() const {
    return out.dtype == DType::f32 && out.strides[out.rank - 1] == 1;
  }

  // Only if it has float rows.
  [[nodiscard]] FloatRows<float> results_from(int64_t batch, int64_t row, int64_t column) const {
    const int64_t pitch = out.strides[out.rank - 2];
    return {reinterpret_cast<float*>(first_element(out)) + distance_to(out, batch_axes(), batch) +
                (row * pitch) + column,
            pitch};
  }

  void store(int64_t batch, Range some_rows, Range some_columns, FloatRows<float> values) const {
    const int64_t size = size_of(out.dtype);
    const int64_t step = out.strides[out.rank - 1];
    std::byte* const first =
        first_element(out) +
        ((distance_to(out, batch_axes(), batch) + (some_columns.begin * step)) * size);
    for (int64_t row = some_rows.begin; row < some_rows.end; ++row) {
      store_floats_as(*machine.instruction_set->copy_kernels, out.dtype,
                      first + (row * out.strides[out.rank - 2] * size), step,
                      values[row - some_rows.begin], some_columns.size());
    }
  }

  [[nodiscard]] int useful_parts(int64_t items) const {
    // A thread is worth waking for this many multiplications of a vector from main memory.
    constexpr int64_t kProductsPerThread = 32 << 10;
    const int64_t products = saturating_multiply(out.count, depth);
    return static_cast<int>(std::clamp<int64_t>(products / kProductsPerThread, 1,
                                                std::min<int64_t>(machine.threads, items)));
  }

  Machine machine;
  View out;
  View a;
  View b;
  GemmOperand operand;
  int64_t rows = out.shape[out.rank - 2];
  int64_t columns = out.shape[out.rank - 1];
  int64_t depth = a.shape[a.rank - 1];
  int64_t batches = out.count / (rows * columns);
};

// For a few rows. It reads the second operand as it is stored, at the speed of memory.
void multiply_streamed(CpuEncoder& run, const Gemm& product);

// For a second operand that fits the first-level cache. Returns false if it does not.
bool try_multiply_small(const Gemm& product);

// Widens blocks of the second operand into panels, which all rows of the first then pass.
void multiply_packed(CpuEncoder& run, const Gemm& product);

}  // namespace foothill::cpu
