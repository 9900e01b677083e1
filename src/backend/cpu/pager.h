#pragma once

#include "core/backend.h"

namespace foothill::cpu {

// Private pages, moved by the kernel. Shared memory could be mapped twice, but gets no huge pages,
// is many times slower to touch first, and stays shared after a fork.
class CpuPager final : public Pager {
 public:
  Block reserve(size_t size) override;
  void move(std::byte* from, std::byte* to) override;
  void discard(std::byte* page) override;
};

}  // namespace foothill::cpu
