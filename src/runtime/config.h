#pragma once

#include <optional>

namespace foothill::runtime {

// What Foothill uses of the JSON file that aclInit takes. Other keys are ignored.
struct Config {
  // A null or empty path gives the defaults.
  static Config read(const char* path);

  bool shared_messages = false;       // "err_msg_mode": "1"
  std::optional<int> default_device;  // "defaultDevice": {"default_device": "0"}
};

}  // namespace foothill::runtime
