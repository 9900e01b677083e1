#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <stdexcept>

#include "acl/acl.h"
#include "harness.h"

namespace bench {

inline void check(aclError status) {
  if (status != ACL_SUCCESS) throw std::runtime_error(aclGetRecentErrMsg());
}

inline std::shared_ptr<std::byte> device_memory(size_t bytes) {
  void* data = nullptr;
  check(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return {static_cast<std::byte*>(data), aclrtFree};
}

// For the calls of one stream. Operators ask for one only under `foothill check`.
inline void* workspace_of(uint64_t size) {
  if (size == 0) return nullptr;
  static std::map<uint64_t, std::shared_ptr<std::byte>> by_size;
  std::shared_ptr<std::byte>& memory = by_size[size];
  if (memory == nullptr) memory = device_memory(size);
  return memory.get();
}

// Registers plain loops that measure how fast this machine streams memory.
void add_bandwidth_benchmarks();

// Prints every case as one line of JSON, from which torch_peer.py builds its tensors.
void describe_cases();

// Like serve, for calls that only enqueue on `stream`. batches.py describes the requests.
void serve_batches(Call (*prepare)(const Problem&), aclrtStream stream);

}  // namespace bench
