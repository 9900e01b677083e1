// One operand of a matrix product, in the form in which it is stored.
#pragma once

#include <optional>

#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/registry.h"
#include "core/tensor/view.h"

namespace foothill::cpu {

// From `begin` to just before `end`.
struct Range {
  [[nodiscard]] int64_t size() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

// Elements by line and depth. The product sums over the depth, and has a column for each line.
struct Lines {
  // Two axes of a view, at index 0 of the others.
  static Lines of(const View& view, int line_axis, int depth_axis);

  [[nodiscard]] Lines moved_by(int64_t elements) const;
  // Of an element that starts on a byte.
  [[nodiscard]] const std::byte* address(int64_t line, int64_t depth) const;
  // One element at a time, for the layouts that have no kernel.
  [[nodiscard]] float value(int64_t line, int64_t depth) const;

  const std::byte* data;
  int64_t offset;  // This and the strides count elements.
  int64_t line_stride;
  int64_t depth_stride;
  Stored type;
};

struct GemmOperand {
  // With scales, whose depth counts groups, an element is (value + offset) * scale.
  Lines values;
  std::optional<Lines> scales;
  std::optional<Lines> offsets;
  int64_t group_size = 0;
};

// Reads and multiplies by an operand, on one thread.
class OperandReader {
 public:
  // The most that `pack` takes at once.
  static constexpr int64_t kMostDepth = 768;

  OperandReader(const Machine& machine, const GemmOperand& operand, int64_t depth);

  // to[line - lines.begin][k - depths.begin]
  void read(FloatRows<float> to, Range lines, Range depths) const;
  // to[k - depths.begin][line - lines.begin], for one panel of lines, padded with zeros.
  void pack(float* to, Range lines, Range depths) const;

  // Whether `multiply` has a kernel for this layout.
  [[nodiscard]] bool can_stream() const { return is_dense_in_depth_ || is_dense_in_lines_; }
  // Whether that kernel is nearly as fast as the one for panels, whose packing it saves.
  [[nodiscard]] bool streams_many_rows() const {
    return is_dense_in_depth_ && !operand_.scales && kernels.double_tile != nullptr;
  }
  [[nodiscard]] bool needs_s4_order() const {
    return is_dense_in_depth_ && operand_.values.type == Stored::s4;
  }
  // c[i][line - lines.begin] = the sum of a[i][k - depths.begin] * element, for a few rows,
  // straight from the stored elements. The depths may be any number.
  void multiply(FloatRows<float> c, FloatRows<const float> a, int64_t rows, Range lines,
                Range depths) const;
  // Whether the elements of one depth lie side by side, and those of one line do not.
  [[nodiscard]] bool is_row_major() const { return is_dense_in_lines_ && !is_dense_in_depth_; }
  // As `multiply`, for one row and many lines of such an operand.
  void multiply_vector(float* c, const float* a, Range lines, Range depths) const {
    kernels.combine_streams[type_](c, a, runs_in_lines(lines, depths));
  }

  const GemmKernels& kernels;

 private:
  // `room` takes the scales of quantised runs.
  [[nodiscard]] StoredRuns runs_in_depth(Range lines, Range depths, float* room) const;
  [[nodiscard]] StoredRuns runs_in_lines(Range lines, Range depths) const;
  [[nodiscard]] float value(int64_t line, int64_t depth) const;

  const CopyKernels& copy_kernels_;
  GemmOperand operand_;
  size_t type_;
  bool is_dense_in_depth_;
  bool is_dense_in_lines_;
};

}  // namespace foothill::cpu
