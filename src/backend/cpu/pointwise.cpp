#include "backend/cpu/pointwise.h"

#include "backend/cpu/box.h"
#include "backend/cpu/memory.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tile_runner.h"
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
bool should_bypass_cache(const PointwiseTask& task, const Tiling& tiling, const Machine& machine) {
  if (!tiling.routes[0].direct() || task.layout.output_overlaps_itself) return false;
  int64_t bytes = distinct_bytes(task, 0);
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.operands[input].first_element() == task.operands[0].first_element()) return false;
    bytes += distinct_bytes(task, input);
  }
  return bytes > machine.cache_bytes;
}

void run_tiles(const PointwiseTask& task, const Machine& machine) {
  const InstructionSet& instruction_set = *machine.instruction_set;
  int64_t element_bytes = 0;
  for (int operand = 0; operand < task.layout.operand_count; ++operand) {
    element_bytes += size_of(working_type(task.operands[operand].dtype));
  }
  const int threads = task.layout.output_overlaps_itself
                          ? 1
                          : useful_threads(task.count * element_bytes, machine.threads);
  if (threads == 1 && is_one_plain_row(task) && task.count * element_bytes <= machine.cache_bytes) {
    RowPointers row{};
    for (int operand = 0; operand < task.layout.operand_count; ++operand) {
      row[operand] = task.operands[operand].first_element();
    }
    const DefaultFloatMode float_mode;
    return RowRunner(task, instruction_set).run(row, task.count);
  }

  const Tiling tiling(task, *instruction_set.movers);
  const auto parts = static_cast<int>(std::min<int64_t>(threads, tiling.tile_count));
  std::byte* const scratch = per_thread<Scratch>().reserve(parts * tiling.scratch_bytes);
  const bool bypass_cache = should_bypass_cache(task, tiling, machine);
  parallel_for(machine.threads, parts, tiling.tile_count,
               [&](int part, int64_t begin, int64_t end) {
                 TileRunner(task, tiling, instruction_set, scratch + (part * tiling.scratch_bytes),
                            bypass_cache)
                     .run(begin, end);
               });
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
void run_with_detached_inputs(PointwiseTask task, const Machine& machine) {
  std::array<Block, kMaxOperands> copies;
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.clobbers(input)) {
      copies[input] = detach_input(task, input, *machine.instruction_set->movers);
    }
  }
  run_tiles(task, machine);
}

}  // namespace

void run_pointwise(const PointwiseTask& task, const Machine& machine) {
  for (int input = 1; input < task.layout.operand_count; ++input) {
    if (task.clobbers(input)) return run_with_detached_inputs(task, machine);
  }
  run_tiles(task, machine);
}

}  // namespace foothill::cpu
