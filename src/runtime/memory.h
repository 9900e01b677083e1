// Who owns which addresses: device memory, pinned memory and registered host memory.
#pragma once

#include <cstddef>

#include "core/backend.h"

namespace foothill::runtime {

struct MemoryInfo {
  size_t free;
  size_t total;
};

// On the current device. The size is rounded up to a multiple of 32, and `padding` is added.
void* allocate_device_memory(size_t size, size_t padding);
void* allocate_pinned_memory(size_t size);

// The memory counts as free at once, but tasks that are already queued can still use it.
void free_memory(void* address, Location::Kind kind);
void free_all_device_memory();

void register_host_memory(void* address, size_t size, bool mapped);
void unregister_host_memory(void* address);

Location locate(const void* address);
// A share in the allocation around `address`, or null. Freeing does not release shared memory.
Block share_allocation(const void* address);
MemoryInfo current_memory_info();

}  // namespace foothill::runtime
