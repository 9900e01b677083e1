#pragma once

#include "backend/cpu/machine.h"

namespace foothill::cpu {

// Throws, having written nothing, if the memory that it needs cannot be had.
void run_pointwise(const PointwiseTask& task, const Machine& machine);

}  // namespace foothill::cpu
