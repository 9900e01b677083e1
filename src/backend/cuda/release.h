// Freeing memory can wait for every stream of the GPU. A thread that only follows one stream must
// not, so what it lets go of is freed later.
#pragma once

#include <functional>

namespace foothill::cuda {

// While one lives, the thread's releases are put off.
class LaterRelease {
 public:
  LaterRelease() { ++depth_; }
  ~LaterRelease() { --depth_; }
  LaterRelease(const LaterRelease&) = delete;
  LaterRelease& operator=(const LaterRelease&) = delete;

  static bool active() { return depth_ != 0; }

 private:
  static inline thread_local int depth_ = 0;
};

void release(std::function<void()> free);

// Returns once all that was put off is free. Does nothing while the process ends.
void finish_releases();
bool has_pending_releases();

}  // namespace foothill::cuda
