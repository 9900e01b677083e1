#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace foothill::diagnostics {

// Gives up after a second or so, since a signal handler may call exit on the thread that holds it.
inline std::unique_lock<std::mutex> try_lock_at_exit(std::mutex& mutex) {
  constexpr int kAttempts = 1000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

}  // namespace foothill::diagnostics
