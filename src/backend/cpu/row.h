#pragma once

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// Runs a task's kernel on rows of any length and alignment.
class RowRunner {
 public:
  RowRunner(const PointwiseTask& task, const InstructionSet& instruction_set)
      : kernel_((*instruction_set.kernels[task.formula])[index_of(task.promoted)]),
        scalars_(task.scalars),
        operand_count_(task.layout.operand_count),
        input_size_(size_of(task.promoted)),
        output_size_(size_of(task.result)) {}

  void run(const RowPointers& row, int64_t count) const { run_from(row, count, false); }

  // Writes the output's whole cache lines straight to memory.
  void run_bypassing_cache(const RowPointers& row, int64_t count) const;

 private:
  void run_from(const RowPointers& row, int64_t count, bool bypass_cache) const {
    const int64_t whole = count & -kernel_.step;
    if (whole != 0) kernel_.run(row, scalars_, whole, bypass_cache);
    if (whole != count) run_tail(advanced(row, whole), count - whole);
  }
  void run_tail(const RowPointers& row, int64_t count) const;
  [[nodiscard]] RowPointers advanced(RowPointers row, int64_t count) const;

  Kernel kernel_;
  const Scalars& scalars_;
  int operand_count_;
  int64_t input_size_;
  int64_t output_size_;
};

}  // namespace foothill::cpu
