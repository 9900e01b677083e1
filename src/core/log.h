// The log, in the shape of Ascend's. It goes to standard output, and only when asked for.
#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include "acl/acl_base.h"

namespace foothill {

struct LogOrigin {
  std::string_view module;
  std::string_view function;
  std::string_view file;
  uint32_t line;
};

bool log_enabled(aclLogLevel level);
void write_log(aclLogLevel level, const LogOrigin& origin, std::string_view text);

// A line from the runtime itself, about the API call `function`.
void log(aclLogLevel level, std::string_view function, std::string_view text,
         std::source_location where = std::source_location::current());

// The local time, such as 2025-10-17-11:53:32.738.425.
std::string timestamp();

}  // namespace foothill
