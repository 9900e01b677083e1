// Finds the kernel for a spec: in memory, on disk, or by compiling it.
#pragma once

#include "backend/cuda/compiler.h"
#include "backend/cuda/disk_cache.h"
#include "backend/cuda/gpu.h"
#include "backend/cuda/source.h"

namespace foothill::cuda {

class Kernels {
 public:
  explicit Kernels(const Settings& settings)
      : compiler_(settings.nvrtc, driver().version.major), disk_(settings.kernel_cache) {}

  [[nodiscard]] const Compiler& compiler() const { return compiler_; }

  // The GPU's context must be current. A kernel stays loaded for the life of the process.
  FunctionHandle find(const Gpu& gpu, const KernelSpec& kernel);

 private:
  FunctionHandle load(const Gpu& gpu, const KernelSpec& kernel);

  const Compiler compiler_;
  DiskCache disk_;
};

}  // namespace foothill::cuda
