// A tensor as rows, each made of its last few axes, for kernels that work on one row at a time in a
// working type. A row without gaps is used where it lies, or converted through a buffer. Rows that
// have gaps are first copied together, a tile at a time, in an order that suits the cache.
#pragma once

#include <cstring>

#include "backend/cpu/encoder.h"
#include "backend/cpu/parallel.h"
#include "core/tensor/element.h"

namespace foothill::cpu {

template <class T>
inline constexpr DType kRowType = std::is_same_v<T, float>     ? DType::f32
                                  : std::is_same_v<T, double>  ? DType::f64
                                  : std::is_same_v<T, F16>     ? DType::f16
                                  : std::is_same_v<T, BF16>    ? DType::bf16
                                  : std::is_same_v<T, bool>    ? DType::boolean
                                  : std::is_same_v<T, int32_t> ? DType::s32
                                  : std::is_integral_v<T>      ? DType::s64
                                                               : DType::c128;

// How many rows there are, and how threads share them.
struct RowJob {
  // The last `row_axes` axes of this tensor, and of all others in the job, make a row.
  RowJob(CpuEncoder& owner, const View& tensor, int row_axes);

  // Calls body(part, row) for each row. Calls with the same part never run at once.
  template <class Body>
  void for_each(const Body& body) const {
    const auto range = [&body](int part, int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(part, row);
    };
    if (parts == 1) return range(0, 0, count);
    parallel_for(run.machine.threads, parts, count, range);
  }

  // Gives `count` pieces of work as many parts as pay.
  void share(int64_t elements);

  CpuEncoder& run;
  int axes;
  int64_t count = 1;
  int64_t length = 1;
  int parts = 1;
};

// A buffer for each part of a job.
template <class T>
class PartBuffers {
 public:
  PartBuffers() = default;
  PartBuffers(const RowJob& job, int64_t length)
      : pitch_(round_up(length, kCacheLine / sizeof(T))),
        first_(job.run.scratch_of<T>(saturating_multiply(pitch_, job.parts))) {}

  T* operator[](int part) const { return first_ + (part * pitch_); }

 private:
  int64_t pitch_ = 0;
  T* first_ = nullptr;
};

// Where a tensor's rows start.
class RowStarts {
 public:
  RowStarts(const View& tensor, int row_axes);

  std::byte* operator[](int64_t row) const {
    std::byte* start = first_;
    const Dims& pitches = axes_.strides[0];
    const int last = axes_.rank - 1;
    for (int axis = 0; axis < last; row /= axes_.extents[axis++]) {
      start += row % axes_.extents[axis] * pitches[axis];
    }
    return start + (row * pitches[last]);
  }

 private:
  std::byte* first_;
  Layout axes_;  // They are merged, so that most tensors need no division.
};

bool rows_have_gaps(const View& tensor, int row_axes);

// Calls body(tile) for tiles of whole rows. All rows make one tile unless some of the views, which
// have one shape, must be copied for their gaps.
template <class Body>
void for_row_tiles(CpuEncoder& run, std::initializer_list<const View*> views, int row_axes,
                   const Body& body) {
  // With fewer rows, the copy of a transposed tensor would use only a part of each cache line.
  constexpr int64_t kFewestRows = 16;
  const Shape shape = shape_of(**views.begin());
  const int kept = shape.rank() - row_axes;
  const auto has_gaps = [&](const View* view) { return rows_have_gaps(*view, row_axes); };
  if (std::ranges::none_of(views, has_gaps)) return body(Tile{});
  const int64_t length = shape.axes(kept, shape.rank()).count();
  run.for_each_tile(shape.axes(0, kept), std::min(length, run.tile_elements() / kFewestRows), body);
}

// Null if they are the same.
inline CopyKernels::Convert row_converter(const CpuEncoder& run, DType from, DType to) {
  return run.machine.instruction_set->copy_kernels->convert[index_of(from)][index_of(to)];
}

template <class T>
class RowReader {
 public:
  // The elements are rounded to `through` on their way, unless that is `none`.
  RowReader(const RowJob& job, const View& input, DType through = DType::none)
      : starts_(rows_have_gaps(input, job.axes)
                    ? RowStarts(job.run.dense(input, input.dtype), job.axes)
                    : RowStarts(input, job.axes)),
        element_size_(size_of(input.dtype)),
        length_(job.length) {
    if (through == DType::none || through == kRowType<T>) through = input.dtype;
    round_ = row_converter(job.run, input.dtype, through);
    convert_ = row_converter(job.run, through, kRowType<T>);
    if (round_ != nullptr) rounded_ = {job, length_};
    if (convert_ != nullptr) buffers_ = {job, length_};
  }

  // The result is good until the part's next read.
  const T* read(int part, int64_t row) const { return read(part, row, 0, length_); }
  // A piece of a longer row. `count` is at most the job's length.
  const T* read(int part, int64_t row, int64_t first, int64_t count) const {
    const std::byte* from = starts_[row] + (first * element_size_);
    if (convert_ == nullptr || count == 0) return reinterpret_cast<const T*>(from);
    if (round_ != nullptr) {
      auto* const rounded = reinterpret_cast<std::byte*>(rounded_[part]);
      round_(rounded, from, count);
      from = rounded;
    }
    convert_(reinterpret_cast<std::byte*>(buffers_[part]), from, count);
    return buffers_[part];
  }

 private:
  RowStarts starts_;
  CopyKernels::Convert round_;
  CopyKernels::Convert convert_;
  int64_t element_size_;
  int64_t length_;
  PartBuffers<T> rounded_;  // T is at least as large as what it is read through.
  PartBuffers<T> buffers_;
};

template <class T>
class RowWriter {
 public:
  RowWriter(const RowJob& job, const View& output)
      : job_(job),
        output_(output),
        target_(rows_have_gaps(output, job.axes) ? job.run.dense_for(output, output.dtype)
                                                 : output),
        starts_(target_, job.axes),
        convert_(row_converter(job.run, kRowType<T>, output.dtype)) {
    if (convert_ != nullptr) buffers_ = {job, job.length};
  }

  // Where to compute a row, which `deliver` then takes.
  T* place(int part, int64_t row) const {
    return convert_ == nullptr ? reinterpret_cast<T*>(starts_[row]) : buffers_[part];
  }
  void deliver(int part, int64_t row) const {
    if (convert_ == nullptr || job_.length == 0) return;
    convert_(starts_[row], reinterpret_cast<const std::byte*>(buffers_[part]), job_.length);
  }
  // After the last row.
  void finish() const {
    if (target_.data != output_.data) job_.run.copy(output_, target_);
  }

 private:
  const RowJob& job_;
  View output_;
  View target_;
  RowStarts starts_;
  CopyKernels::Convert convert_;
  PartBuffers<T> buffers_;
};

// An output with one element for each row.
template <class T>
class RowResults {
 public:
  RowResults(const CpuEncoder& run, const View& output)
      : starts_(output, 0),
        convert_(row_converter(run, kRowType<T>, output.dtype)),
        dtype_(output.dtype) {}

  [[gnu::always_inline]] void set(int64_t row, T value) const {
    const auto store = [&](auto element) { std::memcpy(starts_[row], &element, sizeof element); };
    if (convert_ == nullptr) return store(value);
    if constexpr (std::is_floating_point_v<T>) {
      // A call of the converter would take longer than a short row does.
      if (dtype_ == DType::f32) return store(cast<float>(value));
      if (dtype_ == DType::bf16) return store(cast<BF16>(value));
      if (dtype_ == DType::f16) return store(cast<F16>(value));
    }
    const T copy = value;
    alignas(kLargestElement) std::byte converted[kLargestElement];
    convert_(converted, reinterpret_cast<const std::byte*>(&copy), 1);
    std::memcpy(starts_[row], converted, size_of(dtype_));
  }

 private:
  RowStarts starts_;
  CopyKernels::Convert convert_;
  DType dtype_;
};

// Calls body(part, row, to, from) for each row of an output and an input of one shape.
template <class To, class From = To, class Body>
void map_rows(const RowJob& job, const View& output, const View& input, const Body& body) {
  const RowReader<From> reader(job, input);
  const RowWriter<To> writer(job, output);
  job.for_each([&](int part, int64_t row) {
    body(part, row, writer.place(part, row), reader.read(part, row));
    writer.deliver(part, row);
  });
  writer.finish();
}

}  // namespace foothill::cpu
