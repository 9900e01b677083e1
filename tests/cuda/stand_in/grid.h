// Runs a kernel for every thread of every block, and checks what it does.

#pragma once

#include <array>
#include <vector>

#include "control.h"
#include "kernel_interface.h"
#include "memory.h"

namespace stand_in {

struct Launch {
  struct alignas(64) Chunk {
    std::array<std::byte, 64> bytes;
  };

  const KernelInfo* kernel;
  const Context* context;
  unsigned grid_size;
  unsigned block_size;
  std::vector<Chunk> arguments;
};

// Throws a Refusal for a bad access or barrier. Adds to `traffic` unless it is null. Only one grid
// may run at a time.
void run_grid(const Launch& launch, const AddressSpace& memory, StandInTraffic* traffic);

}  // namespace stand_in
