#include <cmath>
#include <utility>

#include "backend/cpu/primitives/indexed.h"
#include "backend/cpu/primitives/rows.h"
#include "core/tensor/promotion.h"

namespace foothill::cpu {
namespace {

template <bool kGreatest>
struct Extreme {
  template <class T>
  T operator()(T target, T source) const {
    if (std::isnan(source)) return source;
    return kGreatest ? std::max(target, source) : std::min(target, source);
  }
};

// Sums and products are taken in `Wrapping`, which is unsigned for an integer.
template <class T, class Wrapping = T>
LineKernel combining_kernel(Combine combine) {
  if constexpr (!ComplexElement<T>) {
    if (combine == Combine::max) return combine_line<T, Extreme<true>>;
    if (combine == Combine::min) return combine_line<T, Extreme<false>>;
  }
  return combine == Combine::add ? combine_line<Wrapping, std::plus<>>
                                 : combine_line<Wrapping, std::multiplies<>>;
}

// The target has its own accumulation type, to which the source is converted a tile at a time.
void combine_into(CpuEncoder& run, const Scatter& scatter) {
  const Indexed& to = scatter.to;
  const DType working = to.origins.dtype;
  const LineKernel kernel = working == DType::f32   ? combining_kernel<float>(scatter.combine)
                            : working == DType::f64 ? combining_kernel<double>(scatter.combine)
                            : working == DType::s64
                                ? combining_kernel<int64_t, uint64_t>(scatter.combine)
                                : combining_kernel<Complex<double>>(scatter.combine);
  if (scatter.source.dtype == working) {
    return move_indexed(run.machine, Direction::scatter, scatter.source, to, kernel);
  }
  run.for_each_tile(shape_of(scatter.source), 1, [&](const Tile& tile) {
    move_indexed(run.machine, Direction::scatter, run.dense(tile.of(scatter.source), working),
                 {tile.of(to.origins), tile.of(to.index), to.extent, to.stride}, kernel);
  });
}

// The slices that a scatter changes. The axes that tell slices apart are called "picking" here.
class ChangedSlices {
 public:
  ChangedSlices(CpuEncoder& run, const Indexed& to) : to_(to), picking_(shape_of(to.origins)) {
    Shape slice = picking_;
    for (int axis = 0; axis < slice.rank(); ++axis) {
      const bool picks = to.index.strides[axis] != 0 || to.origins.strides[axis] == 0;
      (picks ? slice : picking_)[axis] = 1;
      if (picking_[axis] > 1) axis_ = axis;
    }
    slice_ = restrided(to.origins, slice, strides_of(to.origins));
    numbers_ = run.temporary(DType::s64, picking_);
    run.copy(numbers_, restrided(to.index, picking_, strides_of(to.index)));
    number_them(run);
  }

  // All of them side by side, along one of the picking axes.
  [[nodiscard]] Indexed in_target() const {
    Shape shape = shape_of(slice_);
    Shape steps = shape;
    for (int axis = 0; axis < steps.rank(); ++axis) steps[axis] = axis == axis_ ? 1 : 0;
    if (axis_ >= 0) shape[axis_] = offsets_.count;
    return {broadcast_to(slice_, shape), restrided(offsets_, shape, steps), Indexed::kDistances, 1};
  }

  // The scatter's own index, for a tensor that holds the slices side by side.
  [[nodiscard]] Indexed in_copy(const View& copy) const {
    const Shape shape = shape_of(to_.origins);
    return {broadcast_to(axis_ < 0 ? copy : sliced(copy, axis_, 0, 1), shape),
            broadcast_to(numbers_, shape), offsets_.count, axis_ < 0 ? 0 : copy.strides[axis_]};
  }

  // For each index in row-major order, the number of its slice. And for each slice, its distance.
  [[nodiscard]] std::span<const int64_t> numbers() const {
    return {elements_of<int64_t>(numbers_), static_cast<size_t>(numbers_.count)};
  }
  [[nodiscard]] std::span<const int64_t> offsets() const {
    return {elements_of<int64_t>(offsets_), static_cast<size_t>(offsets_.count)};
  }

 private:
  // Replaces each index by the number of its slice. Hashing makes the cost independent of the
  // size of the target.
  void number_them(CpuEncoder& run) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const int64_t count = numbers_.count;
    const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) + 1;
    const int64_t slot_count = int64_t{1} << bits;
    auto* const slots = run.scratch_of<int64_t>(slot_count);
    std::fill_n(slots, slot_count, -1);
    auto* const offsets = run.scratch_of<int64_t>(count);
    auto* const numbers = elements_of<int64_t>(numbers_);
    const View origins = squeezed(restrided(to_.origins, picking_, strides_of(to_.origins)));
    const int64_t line = origins.rank == 0 ? 1 : origins.shape[origins.rank - 1];
    int64_t found = 0;
    for (int64_t i = 0, origin = 0, left = 0; i < count; ++i, --left) {
      if (left == 0) left = line;
      origin = left == line ? distance_to(origins, origins.rank, i)
                            : origin + origins.strides[origins.rank - 1];
      // The index has been checked, but a client with a race may have changed it since.
      const int64_t index = std::clamp(numbers[i], -to_.extent, to_.extent - 1);
      const int64_t offset = origin + ((index < 0 ? index + to_.extent : index) * to_.stride);
      uint64_t slot = static_cast<uint64_t>(offset) * kGoldenRatio >> (64 - bits);
      while (slots[slot] >= 0 && offsets[slots[slot]] != offset)
        slot = (slot + 1) & (slot_count - 1);
      if (slots[slot] < 0) {
        offsets[found] = offset;
        slots[slot] = found++;
      }
      numbers[i] = slots[slot];
    }
    offsets_ = dense_view(offsets, DType::s64, {found});
  }

  const Indexed& to_;
  Shape picking_;  // The extents of the picking axes, and 1 for the others.
  int axis_ = -1;  // A picking axis, unless there is only one index.
  View slice_;     // The slice at offset 0.
  View numbers_;
  View offsets_;
};

// Widens all elements that the index could pick, if they are no more than the indices. Returns
// whether it has done the scatter so.
bool try_widening_all(CpuEncoder& run, const Scatter& scatter) {
  const Indexed& to = scatter.to;
  const View origins = unexpanded(to.origins);
  Shape shape = shape_of(origins);
  Shape strides = strides_of(origins);
  const auto axis = static_cast<int>(std::ranges::find(shape, 1) - shape.begin());
  if (axis == shape.rank() || to.extent == Indexed::kDistances) return false;
  shape[axis] = to.extent;
  strides[axis] = to.stride;
  if (shape.count() > unexpanded(to.index).count) return false;
  const View target = restrided(origins, shape, strides);
  const View widened = run.dense(target, accumulation_type(target.dtype));
  const View starts = broadcast_to(sliced(widened, axis, 0, 1), shape_of(to.origins));
  combine_into(
      run, {{starts, to.index, to.extent, widened.strides[axis]}, scatter.source, scatter.combine});
  run.copy(target, widened);
  return true;
}

// Adds long rows of f16 or bf16 into rows, as an embedding's gradient does. Each target is widened
// once and takes all its rows while it is in the first-level cache. Returns whether it has.
bool try_adding_rows(CpuEncoder& run, const Scatter& scatter) {
  constexpr int64_t kShortestRow = 32;
  constexpr int64_t kPiece = 1024;
  const Indexed& to = scatter.to;
  const View& source = scatter.source;
  const int last = source.rank - 1;
  const DType dtype = to.origins.dtype;
  if (scatter.combine != Combine::add || accumulation_type(dtype) != DType::f32 ||
      source.dtype != dtype || last < 1 || source.shape[last] < kShortestRow ||
      source.strides[last] != 1 || to.origins.strides[last] != 1 || to.index.strides[last] != 0) {
    return false;
  }
  const int64_t length = source.shape[last];
  const ChangedSlices changed(run, to);
  const std::span numbers = changed.numbers();
  if (std::ssize(numbers) * length != source.count) return false;

  // The rows of each target make a list, in their order.
  const std::span offsets = changed.offsets();
  auto* const first_rows = run.scratch_of<int64_t>(std::ssize(offsets));
  auto* const next_rows = run.scratch_of<int64_t>(std::ssize(numbers));
  std::fill_n(first_rows, offsets.size(), -1);
  for (int64_t row = std::ssize(numbers) - 1; row >= 0; --row) {
    next_rows[row] = std::exchange(first_rows[numbers[row]], row);
  }
  const int64_t size = size_of(dtype);
  const CopyKernels::Convert widen = row_converter(run, dtype, DType::f32);
  const CopyKernels::Convert narrow = row_converter(run, DType::f32, dtype);
  const RowStarts rows(source, 1);
  RowJob job(run, source, 1);
  job.count = std::ssize(offsets);
  job.share(source.count);
  job.for_each([&](int, int64_t slice) {
    alignas(kCacheLine) std::array<float, kPiece> sums;
    alignas(kCacheLine) std::array<float, kPiece> terms;
    for (int64_t at = 0; at < length; at += kPiece) {
      const int64_t count = std::min(kPiece, length - at);
      std::byte* const target = first_element(to.origins) + ((offsets[slice] + at) * size);
      widen(reinterpret_cast<std::byte*>(sums.data()), target, count);
      for (int64_t row = first_rows[slice]; row >= 0; row = next_rows[row]) {
        widen(reinterpret_cast<std::byte*>(terms.data()), rows[row] + (at * size), count);
        for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
      }
      narrow(target, reinterpret_cast<const std::byte*>(sums.data()), count);
    }
  });
  return true;
}

// For a target that is narrower than its accumulation type, so that each result is rounded once.
void combine_widened(CpuEncoder& run, const Scatter& scatter) {
  if (try_adding_rows(run, scatter) || try_widening_all(run, scatter)) return;
  // Only the slices that change are taken out, widened and put back.
  const DType dtype = scatter.to.origins.dtype;
  const ChangedSlices changed(run, scatter.to);
  const Indexed slices = changed.in_target();
  const View taken = run.temporary(dtype, shape_of(slices.origins));
  run.gather({taken, slices});
  const View widened = run.dense(taken, accumulation_type(dtype));
  combine_into(run, {changed.in_copy(widened), scatter.source, scatter.combine});
  run.copy(taken, widened);
  run.scatter({slices, taken});
}

}  // namespace

void CpuEncoder::scatter(const Scatter& scatter) {
  const Indexed& to = scatter.to;
  const DType dtype = to.origins.dtype;
  if (scatter.source.count == 0) return;
  if (scatter.combine == Combine::replace) {
    return move_indexed(machine, Direction::scatter, scatter.source, to, copying_kernel(dtype));
  }
  if (dtype == accumulation_type(dtype)) return combine_into(*this, scatter);

  // Different places on an axis along which the origins move never meet, so it can be cut.
  Shape cut = shape_of(scatter.source);
  for (int axis = 0; axis < cut.rank(); ++axis) {
    if (to.origins.strides[axis] == 0 || to.index.strides[axis] == 0) cut[axis] = 1;
  }
  for_each_tile(cut, scatter.source.count / cut.count(), [&](Tile tile) {
    for (int axis = 0; axis < cut.rank(); ++axis) {
      if (cut[axis] == 1) tile.shape[axis] = scatter.source.shape[axis];
    }
    combine_widened(*this, {{tile.of(to.origins), tile.of(to.index), to.extent, to.stride},
                            tile.of(scatter.source),
                            scatter.combine});
  });
}

}  // namespace foothill::cpu
