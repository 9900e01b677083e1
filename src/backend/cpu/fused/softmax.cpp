// Softmax and its kin in f32. In f64 they are left to their decompositions.
#include <cmath>
#include <limits>

#include "backend/cpu/primitives/reduce.h"
#include "backend/cpu/simd/rows.h"

namespace foothill::cpu {
namespace {

// `sum` is that of exp(x - shift). The shift is finite, so that infinities never cancel.
struct ShiftedSum {
  double shift;
  double sum;
};

ShiftedSum merge_shifted_sums(ShiftedSum a, ShiftedSum b) {
  const double shift = std::max(a.shift, b.shift);
  return {shift, (a.sum * std::exp(a.shift - shift)) + (b.sum * std::exp(b.shift - shift))};
}

bool is_wide(const View& a, const View& b) {
  return a.dtype == DType::f64 || b.dtype == DType::f64;
}

// Where the axis is not the innermost in memory, a vector holds one element of each of many rows.
// Returns false if the layout is not of that kind.
bool try_softmax_of_columns(CpuEncoder& run, const Softmax& softmax) {
  constexpr int64_t kWidth = RowKernels::kSoftmaxColumns;
  constexpr int64_t kMostRows = 4096;  // A strip has to stay in the second-level cache.
  const View& input = softmax.input;
  const View& out = softmax.out;
  const int kept = input.rank - 1;
  const int64_t height = input.shape[kept];
  if (input.count == 0 || height > kMostRows) return false;
  const Layout columns = Layout::of({&out, &input}, 0, kept);
  const int64_t in_size = size_of(input.dtype);
  const int64_t out_size = size_of(out.dtype);
  const int64_t width = columns.extents[0];
  if (width < kWidth / 2 || columns.strides[0][0] != out_size || columns.strides[1][0] != in_size) {
    return false;
  }
  const int64_t strips = divide_up(width, kWidth);
  RowJob job(run, input, 1);
  job.count = job.count / width * strips;
  job.share(input.count);
  const PartBuffers<float> buffers(job, height * kWidth);
  const CopyKernels::Convert widen = row_converter(run, input.dtype, DType::f32);
  const CopyKernels::Convert narrow = row_converter(run, DType::f32, out.dtype);
  const auto move = [](CopyKernels::Convert convert, void* to, const void* from, int64_t count) {
    if (convert != nullptr) {
      convert(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), count);
    } else if (count == kWidth) {
      std::memcpy(to, from, kWidth * sizeof(float));
    } else {
      std::memcpy(to, from, count * sizeof(float));
    }
  };
  const auto& kernels = kernels_for<RowKernels>(run.machine);
  const int64_t in_pitch = input.broadcast_stride(1) * in_size;
  const int64_t out_pitch = out.broadcast_stride(1) * out_size;
  job.for_each([&](int part, int64_t strip) {
    const int64_t left = strip % strips * kWidth;
    const int64_t count = std::min(kWidth, width - left);
    const int64_t column = (strip / strips * width) + left;
    const std::byte* const from =
        first_element(input) + (distance_to(input, kept, column) * in_size);
    std::byte* const to = first_element(out) + (distance_to(out, kept, column) * out_size);
    float* const buffer = buffers[part];
    if (count < kWidth) std::fill_n(buffer, height * kWidth, 0);
    for (int64_t row = 0; row < height; ++row) {
      move(widen, buffer + (row * kWidth), from + (row * in_pitch), count);
    }
    kernels.softmax_columns(buffer, height, softmax.takes_log);
    for (int64_t row = 0; row < height; ++row) {
      move(narrow, to + (row * out_pitch), buffer + (row * kWidth), count);
    }
  });
  return true;
}

}  // namespace

bool CpuEncoder::fused(const Softmax& softmax) {
  if (is_wide(softmax.input, softmax.out)) return false;
  if (try_softmax_of_columns(*this, softmax)) return true;
  const auto& kernels = kernels_for<RowKernels>(machine);
  for_row_tiles(*this, {&softmax.input, &softmax.out}, 1, [&](const Tile& tile) {
    const View input = tile.of(softmax.input);
    const RowJob job(*this, input, 1);
    const PartBuffers<float> spare(job, softmax.takes_log ? job.length : 0);
    const auto do_row = [&](int part, int64_t, float* to, const float* from) {
      const float shift =
          std::max(kernels.greatest(from, job.length), std::numeric_limits<float>::lowest());
      float* const exponentials = softmax.takes_log ? spare[part] : to;
      kernels.exponentials(exponentials, from, job.length, shift);
      // A row of nothing but -inf has a sum of 0, and so becomes NaN.
      const double sum = kernels.sum(exponentials, job.length);
      if (softmax.takes_log) {
        const auto offset = static_cast<float>(-std::log(sum));
        return kernels.rescale(to, from, job.length, {.centre = shift, .offset = offset});
      }
      kernels.rescale(to, to, job.length, {.factor = static_cast<float>(1 / sum)});
    };
    map_rows<float>(job, tile.of(softmax.out), input, do_row);
  });
  return true;
}

bool CpuEncoder::fused(const SoftmaxGradient& gradient) {
  const auto& kernels = kernels_for<RowKernels>(machine);
  const auto do_tile = [&](const Tile& tile) {
    const View out = tile.of(gradient.out);
    const RowJob job(*this, out, 1);
    const RowReader<float> outputs(job, tile.of(gradient.output));
    const PartBuffers<float> spare(job, gradient.takes_log ? job.length : 0);
    const auto do_row = [&](int part, int64_t row, float* to, const float* slopes) {
      const float* const y = outputs.read(part, row);
      if (!gradient.takes_log) {
        const auto mean = static_cast<float>(kernels.sum_of_products(slopes, y, job.length));
        return kernels.rescale(to, slopes, job.length, {.centre = mean, .weights = y});
      }
      const auto sum = static_cast<float>(kernels.sum(slopes, job.length));
      kernels.exponentials(spare[part], y, job.length, 0);
      kernels.rescale(to, spare[part], job.length, {.factor = -sum, .biases = slopes});
    };
    map_rows<float>(job, out, tile.of(gradient.gradient), do_row);
  };
  for_row_tiles(*this, {&gradient.out, &gradient.gradient, &gradient.output}, 1, do_tile);
  return true;
}

bool CpuEncoder::fused(const LogSumExp& sum) {
  if (is_wide(sum.input, sum.out)) return false;
  const auto& kernels = kernels_for<RowKernels>(machine);
  const auto add_up = [&](const float* values, int64_t count, int64_t) {
    constexpr float kMost = std::numeric_limits<float>::max();
    std::array<float, kRowPiece> terms;
    const float shift = std::clamp(kernels.greatest(values, count), -kMost, kMost);
    kernels.exponentials(terms.data(), values, count, shift);
    return ShiftedSum{shift, kernels.sum(terms.data(), count)};
  };
  reduce_rows<float>(*this, sum.out, {sum.input, sum.axes}, add_up, merge_shifted_sums,
                     [](ShiftedSum row) { return row.shift + std::log(row.sum); });
  return true;
}

}  // namespace foothill::cpu
