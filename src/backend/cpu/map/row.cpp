#include "backend/cpu/map/row.h"

#include <algorithm>
#include <utility>

#include "core/primitives/formula.h"

namespace foothill::cpu {
namespace {

// Small, so that the operands take turns quickly and all their streams from memory stay busy.
constexpr int64_t kChunkBytes = 2048;
static_assert(kChunkBytes >= kLargestVector * kLargestElement, "a kernel's step must fit");

// Intel's cores fall behind on a stream from the shared cache. AMD's keep up by themselves, and
// lose a tenth to the extra requests.
bool prefetching_pays(Residence residence) {
#if defined(__x86_64__)
  if (residence == Residence::shared_cache) return !__builtin_cpu_is("amd");
#endif
  return residence != Residence::own_cache;
}

// The kernel reads only the buffer of an input that is converted, so it cannot fetch that ahead.
void fetch_next_chunk(const std::byte* chunk, int64_t bytes) {
  const uintptr_t next = reinterpret_cast<uintptr_t>(chunk) + bytes;
  for (int64_t at = 0; at < bytes; at += kCacheLine) {
    __builtin_prefetch(std::bit_cast<const void*>(next + at));
  }
}

}  // namespace

RowRunner::RowRunner(const PointwiseTask& task, const InstructionSet& instruction_set,
                     const RowSteps& steps, Residence residence)
    : kernel_(task, instruction_set),
      copy_kernels_(*instruction_set.copy_kernels),
      may_repeat_(!task.layout.output_overlaps_itself) {
  // An ordinary store first reads the line that it overwrites. That is wasted if the line cannot
  // stay in cache anyway, unless it is an input's and so has been read already.
  const bool bypass_cache =
      residence == Residence::main_memory && may_repeat_ && !task.is_in_place();
  int64_t widest = size_of(kernel_.input_type());
  bool needs_buffers = false;
  for (int index = 0; index < kernel_.operand_count(); ++index) {
    const Operand& operand = task.operands[index];
    Route& route = routes_[index];
    route.step = steps[index];
    route.size = size_of(operand.dtype);
    const size_t from = index_of(index == 0 ? kernel_.output_type() : operand.dtype);
    const size_t through = index_of(index == 0 ? task.result : task.promoted);
    const size_t to = index_of(index == 0 ? operand.dtype : kernel_.input_type());
    route.convert = copy_kernels_.convert[from][through];
    (route.convert == nullptr ? route.convert : route.then) = copy_kernels_.convert[through][to];
    if (route.convert != nullptr || route.step != 2 * route.size) every_second_ = false;
    if (route.step == 0) mode_ |= 1U << index;
    if (route.convert != nullptr || route.is_strided()) {
      needs_buffers = true;
      widest = std::max(widest, route.size);
    } else if (index == 0 && bypass_cache) {
      mode_ |= Kernel::kBypassCache;
    }
  }
  // Fed with the gaps of an output, a formula without inputs would gain nothing.
  if (kernel_.operand_count() == 1) every_second_ = false;
  if (task.is_in_place()) may_repeat_ = false;
  only_converts_ = task.formula == kCastFormula && !bypass_cache && may_repeat_ &&
                   routes_[0].step == routes_[0].size && routes_[1].step == routes_[1].size &&
                   task.operands[0].dtype != task.operands[1].dtype;
  if (needs_buffers) {
    chunk_ = static_cast<int32_t>(kChunkBytes / widest / (every_second_ ? 2 : 1));
  }
  if (prefetching_pays(residence)) mode_ |= Kernel::kFetchAhead;
}

void RowRunner::run(const Rows& rows) const {
  if (only_converts_) {
    for (int64_t row = 0; row < rows.count; ++row) {
      routes_[1].convert(rows.first[0] + (row * rows.pitches[0]),
                         rows.first[1] + (row * rows.pitches[1]), rows.length);
    }
    return;
  }
  if (try_all_at_once(rows)) return;
  const int64_t size = routes_[0].size;
  for (int64_t row = 0; row < rows.count; ++row) {
    const auto start = reinterpret_cast<int64_t>(rows.first[0] + (row * rows.pitches[0]));
    const int64_t to_next_line = -start & (kCacheLine - 1);
    int64_t head = 0;
    if (to_next_line != 0 && (mode_ & Kernel::kBypassCache) != 0) {
      // A complex output that is only aligned like its parts never reaches the start of a line.
      head = to_next_line % size == 0 ? std::min(rows.length, to_next_line / size) : rows.length;
      run_chunks(rows, row, 0, head, mode_ & ~Kernel::kBypassCache);
    }
    run_chunks(rows, row, head, rows.length, mode_);
  }
}

// The common case: the kernel can take the rows as they are.
bool RowRunner::try_all_at_once(const Rows& rows) const {
  const int64_t whole = rows.length & -kernel_.step();
  if (chunk_ != 0 || whole == 0 || (whole != rows.length && !may_repeat_)) return false;
  const int64_t misalignment =
      (reinterpret_cast<int64_t>(rows.first[0]) | rows.pitches[0]) & (kCacheLine - 1);
  if (misalignment != 0 && (mode_ & Kernel::kBypassCache) != 0) return false;

  kernel_.run_whole({rows.first, rows.pitches, whole, rows.count}, mode_);
  if (whole != rows.length) {
    // One more vector, which ends with the row and so overlaps the one before.
    RowPointers last;
    for (int index = 0; index < kernel_.operand_count(); ++index) {
      last[index] = rows.first[index] + ((rows.length - kernel_.step()) * routes_[index].step);
    }
    kernel_.run_whole({last, rows.pitches, kernel_.step(), rows.count},
                      mode_ & ~Kernel::kBypassCache);
  }
  return true;
}

void RowRunner::run_chunks(const Rows& rows, int64_t row, int64_t begin, int64_t end,
                           Kernel::Mode mode) const {
  const int64_t longest = chunk_ != 0 ? chunk_ : end - begin;
  for (int64_t at = begin; at < end; at += longest) {
    RowPointers chunk;
    for (int index = 0; index < kernel_.operand_count(); ++index) {
      chunk[index] = rows.first[index] + (row * rows.pitches[index]) + (at * routes_[index].step);
    }
    const int64_t count = std::min(longest, end - at);
    if (every_second_) {
      run_through_gaps(chunk, count, at + count == end);
    } else {
      run_staged(chunk, count, mode);
    }
  }
}

inline void RowRunner::run_staged(const RowPointers& chunk, int64_t count,
                                  Kernel::Mode mode) const {
  // The extra line keeps the buffers from falling on the same cache sets.
  alignas(kLargestVector) std::byte gathered[kMaxOperands][kChunkBytes + kCacheLine];
  alignas(kLargestVector) std::byte converted[kMaxOperands][kChunkBytes + kCacheLine];
  RowPointers staged;
  for (int input = 1; input < kernel_.operand_count(); ++input) {
    const Route& route = routes_[input];
    std::byte* data = chunk[input];
    if (route.is_strided()) {
      copy_kernels_.copiers_for(route.size).gather(gathered[input], data, route.step, count);
      data = gathered[input];
    }
    if (route.convert != nullptr) {
      if (route.step == route.size && (mode & Kernel::kFetchAhead) != 0) {
        fetch_next_chunk(data, count * route.size);
      }
      route.convert(converted[input], data, route.step == 0 ? 1 : count);
      data = converted[input];
    }
    if (route.then != nullptr) {
      route.then(gathered[input], data, route.step == 0 ? 1 : count);
      data = gathered[input];
    }
    staged[input] = data;
  }

  const Route& out = routes_[0];
  std::byte* const contiguous = out.is_strided() ? gathered[0] : chunk[0];
  staged[0] = out.then != nullptr      ? gathered[0]
              : out.convert != nullptr ? converted[0]
                                       : contiguous;
  kernel_.run(staged, count, mode);
  if (out.then != nullptr) {
    out.convert(converted[0], gathered[0], count);
    out.then(contiguous, converted[0], count);
  } else if (out.convert != nullptr) {
    out.convert(contiguous, converted[0], count);
  }
  if (out.is_strided()) {
    copy_kernels_.copiers_for(out.size).scatter(chunk[0], contiguous, out.step, count,
                                                after(chunk, count));
  }
}

// Applying the formula to the gaps too, and dropping those results, is cheaper than gathering.
// No formula traps, whatever it is given.
inline void RowRunner::run_through_gaps(RowPointers& chunk, int64_t count, bool ends_row) const {
  alignas(kLargestVector) std::byte results[kChunkBytes];
  const Addresses upcoming = after(chunk, count);
  std::byte* const out = std::exchange(chunk[0], results);
  // What follows a row's last element may not be readable.
  kernel_.run(chunk, (2 * count) - (ends_row ? 1 : 0), 0);
  copy_kernels_.copiers_for(routes_[0].size).copy_every_second(out, results, count, upcoming);
}

inline Addresses RowRunner::after(const RowPointers& chunk, int64_t count) const {
  Addresses next{};
  for (int index = 0; index < kernel_.operand_count(); ++index) {
    next[index] = reinterpret_cast<uintptr_t>(chunk[index]) + (count * routes_[index].step);
  }
  return next;
}

}  // namespace foothill::cpu
