#pragma once

#include <cstdint>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// What the engines may use of the host.
struct Machine {
  const InstructionSet* instruction_set;
  int threads;
  int64_t cache_bytes;  // Of the last level.
  bool fusion = true;
};

}  // namespace foothill::cpu
