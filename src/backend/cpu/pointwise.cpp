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

// An ordinary store first reads the line that it overwrites. That is wasted if the operands are
// too large to stay in cache anyway, unless the line is an input's and so has been read already.
bool should_bypass_cache(const PointwiseTask& task, const Machine& machine) {
  if (task.count * kLargestElement * kMaxOperands <= machine.cache_bytes) return false;
  if (task.layout.output_overlaps_itself || task.is_in_place()) return false;
  int64_t bytes = 0;
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    bytes += task.distinct_bytes(operand);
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

RowPointers first_elements(const PointwiseTask& task) {
  RowPointers first{};
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    first[operand] = task.operands[operand].first_element();
  }
  return first;
}

// False if the task's type has no kernel of its own.
bool try_small_and_plain(const PointwiseTask& task, const Machine& machine) {
  const BoundKernel kernel(task, *machine.instruction_set);
  if (kernel.input_type() != task.promoted) return false;
  const DefaultFloatMode float_mode;
  kernel.run(first_elements(task), task.count, 0);
  return true;
}

[[gnu::noinline]] void run_unaliased(const PointwiseTask& task, const Machine& machine) {
  const int threads = threads_for(task, machine);
  const bool bypass_cache = should_bypass_cache(task, machine);
  if (task.layout.rank == 1) {
    RowSteps steps{};
    for (int operand = 0; operand < task.layout.operand_count; ++operand) {
      steps[operand] = task.layout.strides[operand][0];
    }
    const OneRow job{{task, *machine.instruction_set, steps, bypass_cache},
                     first_elements(task),
                     steps,
                     task.count};
    parallel_for(machine.threads, threads, divide_up(task.count, OneRow::kBlock), job);
  } else {
    ManyRows job(task, *machine.instruction_set, threads, bypass_cache);
    const auto parts = static_cast<int>(std::min<int64_t>(threads, job.tiling.tile_count));
    job.scratch = per_thread<Scratch>().reserve(parts * job.tiling.scratch_bytes);
    parallel_for(machine.threads, parts, job.tiling.tile_count, job);
  }
}

// The result is as if every input had been read before the first write.
[[gnu::noinline]] void run_with_detached_inputs(const PointwiseTask& aliased,
                                                const Machine& machine) {
  PointwiseTask task = aliased;
  std::array<Block, kMaxOperands> copies;
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (!task.clobbers(input)) continue;
    copies[input] = allocate(task.distinct_bytes(input));
    const PointwiseTask copy = task.detach(input, copies[input].get());
    copy_box(*machine.instruction_set->movers,
             {copy.operands[0].first_element(), copy.layout.strides[0]},
             {copy.operands[1].first_element(), copy.layout.strides[1]}, copy.layout.extents,
             copy.layout.rank, size_of(copy.promoted));
  }
  run_unaliased(task, machine);
}

}  // namespace

void run_pointwise(const PointwiseTask& task, const Machine& machine) {
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.clobbers(input)) return run_with_detached_inputs(task, machine);
  }
  if (is_small_and_plain(task) && try_small_and_plain(task, machine)) return;
  run_unaliased(task, machine);
}

}  // namespace foothill::cpu
