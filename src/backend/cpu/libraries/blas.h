// What OpenBLAS does for the CPU back end. See bundled.h for how threads share the work.
#pragma once

#include "backend/cpu/encoder.h"

namespace foothill::cpu::blas {

// A Matmul in f64, one column of the result at a time.
void multiply(CpuEncoder& run, const Matmul& matmul);

void solve(const Machine& machine, const SolveTriangular& system);

}  // namespace foothill::cpu::blas
