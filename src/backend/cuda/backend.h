#pragma once

#include "core/backend.h"

namespace foothill::cuda {

// Throws if the driver, a GPU or NVRTC is missing, and says which.
std::unique_ptr<Backend> make_backend(const Settings& settings);

// For people: the machine's GPUs, or why there are none.
std::vector<Backend::Property> describe_gpus();

}  // namespace foothill::cuda
