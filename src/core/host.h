// What the machine gives this process. A container's limits count, under cgroups v1 or v2.
#pragma once

#include <cstdint>

namespace foothill::host {

int cpu_count();
int64_t memory_bytes();
int64_t last_level_cache_bytes();

// The kernel's id of the calling thread.
uint32_t thread_id();

}  // namespace foothill::host
