#pragma once

#include <memory>

#include "core/backend.h"
#include "core/settings.h"

namespace foothill::runtime {

// The settings in force and the back end that they chose.
struct Platform {
  Settings settings;
  std::unique_ptr<Backend> backend;

  [[nodiscard]] int device_count() const { return static_cast<int>(backend->devices().size()); }
  [[nodiscard]] const Backend::Device& device(int64_t id) const { return backend->devices()[id]; }
  // Throws unless `id` is a visible device.
  void check_device(int64_t id) const;
};

// Reads the environment at first use, and throws for as long as a setting is bad.
// The reference stays valid for the life of the process.
const Platform& platform();

// Makes the next use read the environment again.
void forget_platform();

}  // namespace foothill::runtime
