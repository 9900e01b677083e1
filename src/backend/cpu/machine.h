#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/scratch.h"

namespace foothill::cpu {

// What the kernels may use of the host.
struct Machine {
  const InstructionSet* instruction_set;
  int threads;
  int64_t cache_bytes;  // Of the last level.
  bool fusion = true;
  bool adapts_threads = false;  // Whether to use fewer while other processes want the CPUs.
  bool decomposes = false;      // Whether to decline all fused primitives.
  // Whether oneDNN gets all that it can take, or nothing. If absent, it gets what pays.
  std::optional<bool> onednn;
  // Each queue has its own of these three.
  mutable bool went_backwards = false;  // Through the last large pointwise task.
  std::shared_ptr<Scratch> scratch = std::make_shared<Scratch>();
  MemoryAccount* account = nullptr;
};

}  // namespace foothill::cpu
