#pragma once

#include "backend/cpu/encoder.h"

namespace foothill::cpu {

// Gives a product of two bf16 operands to oneDNN, if the processor can multiply those without
// widening them. Returns whether it has. The views are not empty.
bool try_multiply_bf16(CpuEncoder& run, const Matmul& matmul);

}  // namespace foothill::cpu
