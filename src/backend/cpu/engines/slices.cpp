#include "backend/cpu/engines/slices.h"

#include <cstring>

#include "backend/cpu/box.h"
#include "backend/cpu/parallel.h"
#include "core/error.h"

namespace foothill::cpu {
namespace {

// Some axes of both sides of a move, innermost first, with strides in bytes.
struct SliceAxes {
  // Those from `begin` to `end`, merged where both sides allow it.
  SliceAxes(const View& to, const View& from, int begin, int end) {
    const int64_t size = size_of(to.dtype);
    for (int axis = end - 1; axis >= begin; --axis) {
      if (to.shape[axis] == 1) continue;
      const int64_t to_stride = to.strides[axis] * size;
      const int64_t from_stride = from.strides[axis] * size;
      count *= to.shape[axis];
      if (rank > 0 && to_stride == to_strides[rank - 1] * extents[rank - 1] &&
          from_stride == from_strides[rank - 1] * extents[rank - 1]) {
        extents[rank - 1] *= to.shape[axis];
        continue;
      }
      extents[rank] = to.shape[axis];
      to_strides[rank] = to_stride;
      from_strides[rank++] = from_stride;
    }
  }

  Dims extents{};
  Dims to_strides{};
  Dims from_strides{};
  int rank = 0;
  int64_t count = 1;
};

// A line is one combination of the axes before the indexed one, and a piece is what lies after it.
class SliceMove {
 public:
  SliceMove(const Machine& machine, const View& to, const View& from, int axis,
            std::span<const int64_t> positions, bool scatters)
      : movers_(machine.instruction_set->movers),
        to_(first_element(to)),
        from_(first_element(from)),
        size_(size_of(to.dtype)),
        to_step_(to.shape[axis] > 1 ? to.strides[axis] * size_ : 0),
        from_step_(from.shape[axis] > 1 ? from.strides[axis] * size_ : 0),
        positions_(positions),
        scatters_(scatters),
        lines_(to, from, 0, axis),
        piece_(to, from, axis + 1, to.rank) {}

  [[nodiscard]] int64_t line_count() const { return lines_.count; }
  [[nodiscard]] int64_t piece_bytes() const { return piece_.count * size_; }

  // Writes those pieces of a line whose places in `to` are from `low` to before `high`.
  void write(int64_t line, int64_t low, int64_t high) const {
    std::byte* to = to_;
    std::byte* from = from_;
    for (int axis = 0; line != 0; line /= lines_.extents[axis++]) {
      to += line % lines_.extents[axis] * lines_.to_strides[axis];
      from += line % lines_.extents[axis] * lines_.from_strides[axis];
    }
    const bool is_dense = piece_.rank == 0 || (piece_.rank == 1 && piece_.to_strides[0] == size_ &&
                                               piece_.from_strides[0] == size_);
    if (!is_dense) {
      return each_piece(to, from, low, high, [this](std::byte* target, std::byte* source) {
        copy_box(*movers_, {target, piece_.to_strides}, {source, piece_.from_strides},
                 piece_.extents, piece_.rank, size_);
      });
    }
    const int64_t bytes = piece_bytes();
    switch (bytes) {
      case 1:
        return each_piece(to, from, low, high, CopyBytes<1>());
      case 2:
        return each_piece(to, from, low, high, CopyBytes<2>());
      case 4:
        return each_piece(to, from, low, high, CopyBytes<4>());
      case 8:
        return each_piece(to, from, low, high, CopyBytes<8>());
      default:
        return each_piece(to, from, low, high, [bytes](std::byte* target, const std::byte* source) {
          std::memcpy(target, source, bytes);
        });
    }
  }

 private:
  template <size_t kBytes>
  struct CopyBytes {
    void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, kBytes); }
  };

  template <class Copy>
  void each_piece(std::byte* to, std::byte* from, int64_t low, int64_t high, Copy copy) const {
    // Locals, since a store of bytes might change any member.
    const int64_t to_step = to_step_;
    const int64_t from_step = from_step_;
    const std::span<const int64_t> positions = positions_;
    if (scatters_) {
      for (int64_t i = 0; i < std::ssize(positions); ++i) {
        const int64_t place = positions[i];
        if (place >= low && place < high) copy(to + (place * to_step), from + (i * from_step));
      }
    } else {
      for (int64_t i = low; i < high; ++i) {
        copy(to + (i * to_step), from + (positions[i] * from_step));
      }
    }
  }

  const Movers* movers_;
  std::byte* to_;
  std::byte* from_;
  int64_t size_;
  int64_t to_step_;
  int64_t from_step_;
  std::span<const int64_t> positions_;
  bool scatters_;
  SliceAxes lines_;
  SliceAxes piece_;
};

void move_slices(const Run& run, const View& to, const View& from, int axis,
                 std::span<const int64_t> positions, bool scatters) {
  if (to.count == 0 || positions.empty()) return;
  const SliceMove move(run.machine, to, from, axis, positions, scatters);
  const int64_t count = std::ssize(positions);

  // Pieces this large may be fewer than the threads, and each is worth sharing out.
  if (move.piece_bytes() >= 4 * kBytesPerThread) {
    for (int64_t i = 0; i < count; ++i) {
      run.copy(selected(to, axis, scatters ? positions[i] : i),
               selected(from, axis, scatters ? i : positions[i]));
    }
    return;
  }

  // Threads share out the places written, so equal positions meet in one thread, in their order.
  const int64_t traffic = saturating_multiply(2 * move.line_count() * move.piece_bytes(), count);
  const int parts = useful_threads(traffic, run.machine.threads);
  int64_t first = 0;
  int64_t width = to.shape[axis];
  if (scatters && parts > 1) {
    const auto [lowest, highest] = std::ranges::minmax(positions);
    first = lowest;
    width = highest - lowest + 1;
  }
  parallel_for(run.machine.threads, parts, move.line_count() * width,
               [move, first, width](int, int64_t begin, int64_t end) {
                 for (int64_t line = begin / width; line * width < end; ++line) {
                   move.write(line, first + std::max<int64_t>(begin - (line * width), 0),
                              first + std::min(end - (line * width), width));
                 }
               });
}

[[noreturn]] void fail_at_position(std::string_view name, const View& index, int64_t place,
                                   int64_t value, int64_t lowest, int64_t extent) {
  Dims position{};
  for (int axis = index.rank - 1; axis >= 0; place /= index.shape[axis--]) {
    position[axis] = place % index.shape[axis];
  }
  fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "{}{} is {}, but must be at least {} and less than {}.",
       name, format_dims(position, std::max(index.rank, 1)), value, lowest, extent);
}

}  // namespace

std::span<int64_t> read_positions(Run& run, std::string_view name, int64_t extent,
                                  bool allows_negative) {
  const View& index = run[name];
  const int64_t count = index.count;
  if (count == 0) return {};
  const View dense = run.dense(index, index.dtype);
  auto* const positions = run.scratch_of<int64_t>(count);
  if (index.dtype == DType::s32) {
    std::copy_n(reinterpret_cast<const int32_t*>(first_element(dense)), count, positions);
  } else {
    std::memcpy(positions, first_element(dense), count * sizeof(int64_t));
  }
  const int64_t lowest = allows_negative ? -extent : 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t value = positions[i];
    if (value < lowest || value >= extent) fail_at_position(name, index, i, value, lowest, extent);
    if (value < 0) positions[i] += extent;
  }
  return {positions, static_cast<size_t>(count)};
}

void gather_slices(const Run& run, const View& to, const View& from, int axis,
                   std::span<const int64_t> positions) {
  move_slices(run, to, from, axis, positions, false);
}

void scatter_slices(const Run& run, const View& to, const View& from, int axis,
                    std::span<const int64_t> positions) {
  move_slices(run, to, from, axis, positions, true);
}

}  // namespace foothill::cpu
