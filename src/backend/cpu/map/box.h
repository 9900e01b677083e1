#pragma once

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// A box of elements somewhere in memory.
struct BoxSide {
  std::byte* data;
  const Dims& strides;  // In bytes, innermost first.
};

// Copies a box of `extents` between places that share no byte, in no particular order.
void copy_box(const CopyKernels& copy_kernels, BoxSide to, BoxSide from, const Dims& extents,
              int rank, int64_t element_size);

// The same for two views of one dtype and shape. It is fastest if `to` has no gaps on its last
// axis.
void copy_view(const CopyKernels& copy_kernels, const View& to, const View& from);

}  // namespace foothill::cpu
