#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/chip.h"

namespace foothill {

inline constexpr int kMaxDevices = 64;

// The environment variables of docs/settings.md.
struct Settings {
  // Throws for a bad value, naming the good ones.
  static Settings from_environment();

  const Chip* chip;
  std::vector<int> visible_devices;  // The physical number of each device id.
  int threads;
  int64_t device_memory;        // Bytes on each device.
  std::string instruction_set;  // Empty for the best one. The CPU back end checks it.
  bool launch_blocking;
};

}  // namespace foothill
