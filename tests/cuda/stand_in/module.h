// Turns a kernel's source into code for the host.

#pragma once

#include <mutex>
#include <string>

#include "context.h"
#include "kernel_interface.h"

namespace stand_in {

// Compiling takes long, so do not hold the driver's lock to construct one or to ask for a kernel.
class Module {
 public:
  Module(Context& owner, const std::string& source);

  // The build that suits a launch of so many threads.
  const KernelInfo& kernel(uint64_t threads);
  [[nodiscard]] const std::string& entry() const { return entry_; }

  Context* const context;

 private:
  std::string entry_;
  std::string program_;
  const KernelInfo* plain_ = nullptr;
  std::mutex mutex_;
  const KernelInfo* optimised_ = nullptr;
};

}  // namespace stand_in
