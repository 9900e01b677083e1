#pragma once

#include "core/backend.h"

namespace foothill::cpu {

// Aligned to 512 bytes; null if the host refuses.
Block allocate(size_t size);

void copy(const CopyTask& task, int threads);
void fill(const FillTask& task, int threads);

}  // namespace foothill::cpu
