// The code that is compiled once for each instruction set, as the portable engine sees it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/task.h"

namespace foothill::cpu {

inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kLargestVector = 64;

// One for each operand; operand 0 is the output.
using RowPointers = std::array<std::byte*, kMaxOperands>;
using RowSteps = std::array<int64_t, kMaxOperands>;  // In bytes.

// Rows of equal length in every operand.
struct Rows {
  const RowPointers& first;
  const RowSteps& pitches;  // From one row to the next.
  int64_t length;
  int64_t count;
};

// Applies a formula to contiguous rows of the promoted type, and writes the result type.
struct Kernel {
  // Bit i of a mode says that input i has one element for each row.
  using Mode = uint32_t;
  // Stores go straight to memory. Every row of the output must then be vector-aligned.
  static constexpr Mode kBypassCache = 1;
  // The operands are too large for the core's own caches, so the kernel prefetches them.
  static constexpr Mode kFetchAhead = 1 << kMaxOperands;

  // The length is a multiple of `step`.
  void (*run)(const Rows& rows, const Scalars& scalars, Mode mode);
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

// Numbers, because they may lie past the end of an operand. Unused ones are 0.
using Addresses = std::array<uintptr_t, kMaxOperands>;

// Copies of elements of one size. `step` is that of the side that is not contiguous.
struct Copiers {
  void (*gather)(std::byte* to, const std::byte* from, int64_t step, int64_t count);
  // These two are bound by their stores, so they also fetch what is `upcoming`. The second has
  // a gap of one element after each, on both sides.
  void (*scatter)(std::byte* to, const std::byte* from, int64_t step, int64_t count,
                  const Addresses& upcoming);
  void (*copy_every_second)(std::byte* to, const std::byte* from, int64_t count,
                            const Addresses& upcoming);
  void (*plane)(const Plane& plane);
};

// The kernels that convert and copy elements, and know no operator.
struct CopyKernels {
  using Convert = void (*)(std::byte* to, const std::byte* from, int64_t count);

  std::array<std::array<Convert, kDTypeCount>, kDTypeCount> convert;  // [from][to], or null.
  std::array<Copiers, 5> copiers;                                     // [log2(element size)]
  void (*flush_bypassed_stores)();

  [[nodiscard]] const Copiers& copiers_for(int64_t element_size) const {
    return copiers[std::countr_zero(static_cast<uint64_t>(element_size))];
  }
};

struct InstructionSet {
  std::string_view name;
  int64_t highway_target = 0;
  const CopyKernels* copy_kernels = nullptr;
  std::vector<const KernelTable*> kernels;  // By formula.
};

// Called while the library loads. They return true so that they can initialise a constant.
bool register_copy_kernels(int64_t highway_target, const CopyKernels& copy_kernels);
bool register_kernels(int64_t highway_target, uint32_t formula, const KernelTable& kernels);

// Those that this processor can run, best first.
std::vector<const InstructionSet*> available_instruction_sets();

// Whether a name is empty or "auto", and so leaves the choice to Foothill.
bool is_automatic(std::string_view name);

// The one of this name, or the best if the name is automatic. Throws if it is not available.
const InstructionSet& choose_instruction_set(std::string_view name);

}  // namespace foothill::cpu
