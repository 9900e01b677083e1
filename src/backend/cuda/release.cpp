#include "backend/cuda/release.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/lifetime.h"

namespace foothill::cuda {
namespace {

struct PendingReleases {
  // Made after the driver has started, so this runs before the driver shuts down.
  PendingReleases() {
    std::atexit([] {
      auto& pending = immortal<PendingReleases>();
      if (pending.process != getpid()) return;
      const std::scoped_lock lock(pending.freeing);
      pending.process_is_ending = true;
    });
  }

  const pid_t process = getpid();
  std::mutex freeing;
  bool process_is_ending = false;
  std::mutex mutex;
  std::vector<std::function<void()>> frees;
};

}  // namespace

void release(std::function<void()> free) {
  if (!LaterRelease::active()) return free();
  auto& pending = immortal<PendingReleases>();
  const std::scoped_lock lock(pending.mutex);
  pending.frees.push_back(std::move(free));
}

void finish_releases() {
  auto& pending = immortal<PendingReleases>();
  const std::scoped_lock freeing(pending.freeing);
  if (pending.process_is_ending) return;
  std::vector<std::function<void()>> frees;
  {
    const std::scoped_lock lock(pending.mutex);
    frees.swap(pending.frees);
  }
  for (const auto& free : frees) free();
}

bool has_pending_releases() {
  auto& pending = immortal<PendingReleases>();
  const std::scoped_lock lock(pending.mutex);
  return !pending.frees.empty();
}

}  // namespace foothill::cuda
