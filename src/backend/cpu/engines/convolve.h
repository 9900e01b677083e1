// Convolutions, accumulated in f32. The bits do not depend on the number of threads.
#pragma once

#include "backend/cpu/engines/windows.h"

namespace foothill::cpu {

struct Convolution {
  // They slide over the input, or if it is transposed over the output.
  Windows windows;
  int64_t groups;
  bool is_transposed;
};

// The tensors have PyTorch's shapes and are not empty. `out` is contiguous f32.
void convolve(Run& run, const Convolution& convolution, const View& out, const View& input,
              const View& weight);

}  // namespace foothill::cpu
