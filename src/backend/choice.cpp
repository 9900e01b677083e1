#include "backend/cpu/backend.h"
#include "backend/cuda/backend.h"

namespace foothill {

std::unique_ptr<Backend> make_backend(const Settings& settings) {
  return settings.hardware == Hardware::cuda ? cuda::make_backend(settings)
                                             : cpu::make_backend(settings);
}

}  // namespace foothill
