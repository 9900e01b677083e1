#pragma once

#include "backend/cpu/map/bound_kernel.h"

namespace foothill::cpu {

// The nearest level of memory that holds all of a task's operands.
enum class Residence : uint8_t { own_cache, shared_cache, main_memory };

// Runs a task's kernel on rows of any length, alignment, step and dtype. Operands that the kernel
// cannot use as they are pass through small buffers: gather and convert, apply the formula,
// convert and scatter. So no kernel is compiled for a combination of dtypes or strides.
class RowRunner {
 public:
  // In main memory, whole lines of a plain output bypass the cache.
  RowRunner(const PointwiseTask& task, const InstructionSet& instruction_set, const RowSteps& steps,
            Residence residence);

  void run(const Rows& rows) const;
  // Each thread calls this after its last row.
  void finish() const {
    if ((mode_ & Kernel::kBypassCache) != 0) copy_kernels_.flush_bypassed_stores();
  }

  [[nodiscard]] const CopyKernels& copy_kernels() const { return copy_kernels_; }

 private:
  // How one operand gets between its memory and the kernel.
  struct Route {
    int64_t step = 0;
    CopyKernels::Convert convert = nullptr;  // Null if it has the kernel's dtype.
    CopyKernels::Convert then = nullptr;     // If it is rounded to a 16-bit type on the way.
    int64_t size = 0;

    [[nodiscard]] bool is_strided() const { return step != size && step != 0; }
  };

  [[nodiscard]] bool try_all_at_once(const Rows& rows) const;
  // The elements from `begin` to `end` of one row.
  void run_chunks(const Rows& rows, int64_t row, int64_t begin, int64_t end,
                  Kernel::Mode mode) const;
  void run_staged(const RowPointers& chunk, int64_t count, Kernel::Mode mode) const;
  void run_through_gaps(RowPointers& chunk, int64_t count, bool ends_row) const;
  [[nodiscard]] Addresses after(const RowPointers& chunk, int64_t count) const;

  BoundKernel kernel_;
  const CopyKernels& copy_kernels_;
  std::array<Route, kMaxOperands> routes_;
  int32_t chunk_ = 0;  // The elements that fit a buffer, or 0 if no operand needs one.
  Kernel::Mode mode_ = 0;
  bool every_second_ = true;  // Every operand has the kernel's dtype and a stride of 2.
  bool only_converts_;        // It is a cast of dense rows, for which the kernel would only copy.
  bool may_repeat_;           // Computing an element twice gives the same result.
};

}  // namespace foothill::cpu
