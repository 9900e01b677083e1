#pragma once

#include "core/backend.h"

namespace foothill::cpu {

// Aligned to 512 bytes; null if the host refuses.
Block allocate(size_t size);
// The same, with untouched room behind it. ggml overruns its rotary tables several times over when
// the head size grows, which must not corrupt the heap.
Block allocate_with_slack(size_t size);

void copy(const CopyTask& task, int threads);
void fill(const FillTask& task, int threads);

}  // namespace foothill::cpu
