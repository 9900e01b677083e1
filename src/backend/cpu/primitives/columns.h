// Reductions over axes that are not the innermost in memory. They go down the columns of a matrix,
// many columns at a time, and so need not transpose it. The terms are f32, f16 or bf16.
#pragma once

#include "backend/cpu/encoder.h"

namespace foothill::cpu {

// Each returns false, having done nothing, if the reduction's layout is not of this kind.
bool try_column_sums(CpuEncoder& run, const Reduce& reduce);
bool try_column_extremes(CpuEncoder& run, const Reduce& reduce);

}  // namespace foothill::cpu
