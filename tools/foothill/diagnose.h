// foothill check and foothill trace.
#pragma once

#include <string>
#include <vector>

#include "program.h"

namespace foothill {

// Each adds to the environment variable of the same meaning, or replaces it.
struct CheckOptions {
  std::string enable;
  std::string disable;
  std::string report;
};

Ending run_checked(const std::vector<std::string>& command, const CheckOptions& options);
Ending run_traced(const std::vector<std::string>& command, const std::string& timeline);

}  // namespace foothill
