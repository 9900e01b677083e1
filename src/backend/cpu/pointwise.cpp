#include "backend/cpu/pointwise.h"

#include "backend/cpu/box.h"
#include "backend/cpu/memory.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tile_walk.h"
#include "core/float_mode.h"
#include "core/lifetime.h"
#include "core/promotion.h"

namespace foothill::cpu {
namespace {

// The tile buffers of the tasks that one thread runs, and of the team that helps it.
class Scratch {
 public:
  std::byte* reserve(int64_t bytes) {
    if (bytes > size_) {
      Block larger = allocate(bytes);
      if (larger == nullptr) throw std::bad_alloc();
      block_ = std::move(larger);
      size_ = bytes;
    }
    return block_.get();
  }

 private:
  Block block_;
  int64_t size_ = 0;
};

// An element that is broadcast counts once.
int64_t distinct_bytes(const PointwiseTask& task, int operand) {
  int64_t bytes = size_of(task.operands[operand].dtype);
  for (int axis = 0; axis < task.layout.rank; ++axis) {
    if (task.layout.strides[operand][axis] != 0) bytes *= task.layout.extents[axis];
  }
  return bytes;
}

// An ordinary store first reads the line that it overwrites. That is wasted if the operands are
// too large to stay in cache anyway, unless the line is an input's and so has been read already.
bool should_bypass_cache(const PointwiseTask& task, const Machine& machine) {
  if (task.count * kLargestElement * kMaxOperands <= machine.cache_bytes) return false;
  if (task.layout.output_overlaps_itself) return false;
  int64_t bytes = distinct_bytes(task, 0);
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.operands[input].first_element() == task.operands[0].first_element()) return false;
    bytes += distinct_bytes(task, input);
  }
  return bytes > machine.cache_bytes;
}

int threads_for(const PointwiseTask& task, const Machine& machine) {
  if (task.layout.output_overlaps_itself) return 1;
  int64_t element_bytes = 0;
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    element_bytes += size_of(working_type(task.operands[operand].dtype));
  }
  return useful_threads(task.count * element_bytes, machine.threads);
}

struct alignas(kCacheLine) OneRow {
  // Threads take whole blocks, so that they share no cache line of an aligned output.
  static constexpr int64_t kBlock = 1024;

  RowRunner runner;
  RowPointers start;
  RowSteps steps;
  int64_t count;

  void operator()(int /*part*/, int64_t begin, int64_t end) const {
    RowPointers first;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      first[operand] = start[operand] + (begin * kBlock * steps[operand]);
    }
    runner.run({first, RowSteps{}, std::min(end * kBlock, count) - (begin * kBlock), 1});
    runner.finish();
  }
};

struct alignas(kCacheLine) ManyRows {
  ManyRows(const PointwiseTask& task, const InstructionSet& instruction_set, int threads,
           bool bypass_cache)
      : tiling(task, threads),
        runner(task, instruction_set, tiling.row_steps(),
               bypass_cache && !tiling.operands[0].buffered) {}

  Tiling tiling;
  RowRunner runner;
  std::byte* scratch = nullptr;

  void operator()(int part, int64_t begin, int64_t end) const {
    TileWalk(tiling, runner, scratch + (part * tiling.scratch_bytes)).run(begin, end);
    runner.finish();
  }
};

// Such a task takes less time than planning how to share it out.
bool is_small_and_plain(const PointwiseTask& task) {
  return task.plain && task.count * kLargestElement * kMaxOperands <= kBytesPerThread;
}

void run_small_and_plain(const PointwiseTask& task, const Machine& machine) {
  RowPointers row;
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    row[operand] = task.operands[operand].first_element();
  }
  const DefaultFloatMode float_mode;
  BoundKernel(task, *machine.instruction_set).run(row, task.count, 0);
}

[[gnu::noinline]] void run_unaliased(const PointwiseTask& task, const Machine& machine) {
  const int threads = threads_for(task, machine);
  const bool bypass_cache = should_bypass_cache(task, machine);
  if (task.layout.rank == 1) {
    RowPointers start{};
    RowSteps steps{};
    for (int operand = 0; operand < task.layout.operand_count; ++operand) {
      start[operand] = task.operands[operand].first_element();
      steps[operand] = task.layout.strides[operand][0];
    }
    const OneRow job{
        {task, *machine.instruction_set, steps, bypass_cache}, start, steps, task.count};
    parallel_for(machine.threads, threads, divide_up(task.count, OneRow::kBlock), job);
  } else {
    ManyRows job(task, *machine.instruction_set, threads, bypass_cache);
    const auto parts = static_cast<int>(std::min<int64_t>(threads, job.tiling.tile_count));
    job.scratch = per_thread<Scratch>().reserve(parts * job.tiling.scratch_bytes);
    parallel_for(machine.threads, parts, job.tiling.tile_count, job);
  }
}

// Points an input at a compact copy of itself, which the caller keeps alive.
Block detach_input(PointwiseTask& task, int input, const Movers& movers) {
  Operand& operand = task.operands[input];
  const int64_t bytes = distinct_bytes(task, input);
  Block copy = allocate(bytes);
  if (copy == nullptr) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
         "an input partly overlaps the output and has to be copied first, but {} bytes for that "
         "cannot be had.",
         bytes);
  }
  Dims& strides = task.layout.strides[input];
  Dims extents{};
  Dims compact{};
  int64_t stride = size_of(operand.dtype);
  for (int axis = 0; axis < task.layout.rank; ++axis) {
    const bool broadcast = strides[axis] == 0;
    extents[axis] = broadcast ? 1 : task.layout.extents[axis];
    compact[axis] = broadcast ? 0 : stride;
    stride *= extents[axis];
  }
  copy_box(movers, {copy.get(), compact}, {operand.first_element(), strides}, extents,
           task.layout.rank, size_of(operand.dtype));
  operand.data = copy.get();
  operand.offset = 0;
  strides = compact;
  return copy;
}

// The result is as if every input had been read before the first write.
[[gnu::noinline]] void run_with_detached_inputs(const PointwiseTask& aliased,
                                                const Machine& machine) {
  PointwiseTask task = aliased;
  std::array<Block, kMaxOperands> copies;
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.clobbers(input)) {
      copies[input] = detach_input(task, input, *machine.instruction_set->movers);
    }
  }
  run_unaliased(task, machine);
}

}  // namespace

void run_pointwise(const PointwiseTask& task, const Machine& machine) {
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.clobbers(input)) return run_with_detached_inputs(task, machine);
  }
  if (is_small_and_plain(task)) return run_small_and_plain(task, machine);
  run_unaliased(task, machine);
}

}  // namespace foothill::cpu
