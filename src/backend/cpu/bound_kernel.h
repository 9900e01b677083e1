#pragma once

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// A task's kernel and what it needs to run on one contiguous row of any length.
class BoundKernel {
 public:
  BoundKernel(const PointwiseTask& task, const InstructionSet& instruction_set)
      : kernel_((*instruction_set.kernels[task.formula])[index_of(task.promoted)]),
        operand_count_(static_cast<uint8_t>(task.layout.operand_count)),
        input_size_(info(task.promoted).size),
        output_size_(info(task.result).size),
        scalars_(task.scalars) {}

  [[nodiscard]] int64_t step() const { return kernel_.step; }
  [[nodiscard]] int operand_count() const { return operand_count_; }

  // The length must be a multiple of step().
  void run_whole(const Rows& rows, Kernel::Mode mode) const { kernel_.run(rows, scalars_, mode); }

  void run(const RowPointers& row, int64_t length, Kernel::Mode mode) const {
    const int64_t whole = length & -step();
    if (whole != 0) run_whole({row, kNoPitches, whole, 1}, mode);
    if (whole != length) run_tail(row, whole, length - whole, mode);
  }

 private:
  static constexpr RowSteps kNoPitches{};

  void run_tail(const RowPointers& row, int64_t begin, int64_t count, Kernel::Mode mode) const;

  Kernel kernel_;
  uint8_t operand_count_;
  uint8_t input_size_;
  uint8_t output_size_;
  Scalars scalars_;
};

}  // namespace foothill::cpu
