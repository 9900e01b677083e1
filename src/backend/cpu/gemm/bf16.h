#pragma once

#include "backend/cpu/encoder.h"

namespace foothill::cpu {

// Whether both operands are bf16, and the processor can multiply those without widening them.
bool multiplies_as_bf16(const Machine& machine, const Matmul& matmul);

// Gives such a product to oneDNN if it is large enough, and returns whether it has. The output is
// not empty. A bias is a vector, which is added to each row.
bool try_multiply_bf16(CpuEncoder& run, const Matmul& matmul, const std::optional<View>& bias = {});

}  // namespace foothill::cpu
