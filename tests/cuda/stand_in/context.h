// A GPU's primary context, and the ways in which the stand-in driver refuses a call.

#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <atomic>
#include <string>

namespace stand_in {

constexpr int kMaxGpus = 64;

struct Context {
  CUdevice device = 0;
  bool retained = false;
  size_t allocated_bytes = 0;
  std::atomic<uint64_t> peers = 0;  // A bit for each GPU whose memory this one may reach.
  CUresult fault = CUDA_SUCCESS;    // Sticky: no more work runs, and calls return it.
};

// Thrown to end a call or a kernel. `broken_rule` is empty if a correct client can meet the error.
struct Refusal {
  CUresult code;
  std::string broken_rule;
};

inline void require(bool holds, CUresult code, const char* broken_rule = "") {
  if (!holds) throw Refusal{code, broken_rule};
}

inline void require_healthy(const Context& context) {
  require(context.fault == CUDA_SUCCESS, context.fault);
}

}  // namespace stand_in
