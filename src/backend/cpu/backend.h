#pragma once

#include "core/backend.h"

namespace foothill::cpu {

std::unique_ptr<Backend> make_backend(const Settings& settings);

}  // namespace foothill::cpu
