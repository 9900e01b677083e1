// The code that is compiled once for each instruction set, as the portable engine sees it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/task.h"

namespace foothill::cpu {

inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kLargestVector = 64;

// Where each operand's row starts. Operand 0 is the output.
using RowPointers = std::array<std::byte*, kMaxOperands>;

// Applies a formula to contiguous inputs of the promoted type, and writes the result type.
struct Kernel {
  // `count` is a multiple of `step`. To `bypass_cache`, the output must be vector-aligned.
  void (*run)(const RowPointers& row, const Scalars& scalars, int64_t count, bool bypass_cache);
  int64_t step;  // A power of two: the elements in one vector of the output.
};
using KernelTable = std::array<Kernel, kDTypeCount>;  // By promoted type.

// A two-dimensional copy between strided places that share no byte. Distances are in bytes.
struct Plane {
  struct Side {
    std::byte* data;
    int64_t step;   // To the next column.
    int64_t pitch;  // To the next row.
  };
  Side to;
  Side from;
  int64_t columns;
  int64_t rows;
};

// Everything that moves data and knows no operator.
struct Movers {
  using Convert = void (*)(std::byte* to, const std::byte* from, int64_t count);
  using CopyPlane = void (*)(const Plane& plane);

  std::array<std::array<Convert, kDTypeCount>, kDTypeCount> convert;  // [from][to]
  std::array<CopyPlane, 5> copy_plane;                                // [log2(element size)]
  void (*flush_bypassed_stores)();
};

struct InstructionSet {
  std::string_view name;
  int64_t highway_target = 0;
  const Movers* movers = nullptr;
  std::vector<const KernelTable*> kernels;  // By formula.
};

// Called while the library loads. They return true so that they can initialise a constant.
bool register_movers(int64_t highway_target, const Movers& movers);
bool register_kernels(int64_t highway_target, uint32_t formula, const KernelTable& kernels);

// Those that this processor can run, best first.
std::vector<const InstructionSet*> available_instruction_sets();

// The one of this name, or the best for "auto" or no name. Throws if it is not available.
const InstructionSet& choose_instruction_set(std::string_view name);

}  // namespace foothill::cpu
