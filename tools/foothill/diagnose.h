// foothill check and foothill trace. Both return the exit status.
#pragma once

#include <string>
#include <vector>

namespace foothill {

// Each adds to the environment variable of the same meaning, or replaces it.
struct CheckOptions {
  std::string enable;
  std::string disable;
  std::string report;
};

int run_checked(const std::vector<std::string>& command, const CheckOptions& options);
int run_traced(const std::vector<std::string>& command, const std::string& timeline);

}  // namespace foothill
