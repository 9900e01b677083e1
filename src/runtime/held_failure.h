#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "core/error.h"

namespace foothill::runtime {

// A failure that is kept until someone asks. Checking for one takes no lock.
class HeldFailure {
 public:
  // Only the first counts.
  void hold(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
    held_ = true;
  }

  [[nodiscard]] bool held() const { return held_; }

  std::optional<Error> peek() {
    if (!held_) return {};
    const std::scoped_lock lock(mutex_);
    return error_;
  }

  std::optional<Error> take() {
    if (!held_) return {};
    const std::scoped_lock lock(mutex_);
    held_ = false;
    return std::exchange(error_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<Error> error_;
  std::atomic<bool> held_ = false;
};

}  // namespace foothill::runtime
