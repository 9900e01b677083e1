#pragma once

#include <new>
#include <utility>

#include "backend/cpu/memory.h"

namespace foothill::cpu {

// The tile buffers of the tasks that one thread runs, and of the team that helps it.
class Scratch {
 public:
  std::byte* reserve(int64_t bytes) {
    if (bytes > size_) {
      Block larger = allocate(bytes);
      if (larger == nullptr) throw std::bad_alloc();
      block_ = std::move(larger);
      size_ = bytes;
    }
    return block_.get();
  }

 private:
  Block block_;
  int64_t size_ = 0;
};

}  // namespace foothill::cpu
