#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace foothill {

struct CannotRun : std::runtime_error {
  CannotRun(const std::string& cause, int exit_status)
      : runtime_error(cause), status(exit_status) {}

  int status;  // As a shell's.
};

// Runs a program with this toolkit's libraries on its path, and waits for it. Returns its status,
// or like a shell 128 more than the signal that ended it.
int run_program(const std::vector<std::string>& command);

}  // namespace foothill
