// Where in the client's source a call was made.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace foothill::diagnostics {

struct Frame {
  // Such as "main (add.cpp:12)", or "main (./add+0x1234)" without debugging information.
  [[nodiscard]] std::string text() const;

  std::string function;  // Empty if it has no symbol.
  std::string file;      // Empty without debugging information.
  int line = 0;
  std::string module;
  uintptr_t offset = 0;
};

// One stack of return addresses. Sites live for ever, and equal stacks share one.
class CallSite {
 public:
  // Takes some microseconds, and reads no debugging information.
  static const CallSite* of_caller();

  // For pthread_atfork.
  static void lock_all();
  static void unlock_all();

  explicit CallSite(std::vector<uintptr_t> addresses) : addresses_(std::move(addresses)) {}

  // The client's innermost few. Not thread-safe, since the first use looks them up.
  [[nodiscard]] const std::vector<Frame>& frames() const;
  // The same for all sites on the same lines, such as the turns of an unrolled loop.
  [[nodiscard]] const std::string& key() const;

 private:
  std::vector<uintptr_t> addresses_;
  mutable std::optional<std::vector<Frame>> frames_;
  mutable std::string key_;
};

}  // namespace foothill::diagnostics
