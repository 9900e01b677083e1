#pragma once

#include <cstddef>
#include <cstdint>

namespace foothill::cpu {

// Gives back the scratch that this thread's Run hands out during its life, so that a loop which
// calls an engine needs only that of one turn.
class ScratchScope {
 public:
  ScratchScope();
  ~ScratchScope();
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;

  struct Level {
    int64_t bytes;
    size_t extra_blocks;
  };

 private:
  Level level_;
};

}  // namespace foothill::cpu
