// A faulty program, for `foothill check`: it reads a result without waiting for its stream.
// With any argument it waits, and is correct.
#include <cstdio>

#include "acl/acl.h"
#include "aclnnop/aclnn_ones.h"

int main(int argc, char** /*argv*/) {
  aclInit(nullptr);
  aclrtSetDevice(0);
  const int64_t count = 4;
  float result[count] = {};
  void* data = nullptr;
  aclrtMalloc(&data, sizeof result, ACL_MEM_MALLOC_HUGE_FIRST);
  aclTensor* ones =
      aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, data);

  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  void* workspace = nullptr;
  aclnnInplaceOneGetWorkspaceSize(ones, &size, &executor);
  if (size > 0) aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST);
  aclnnInplaceOne(workspace, size, executor, nullptr);
  if (argc > 1) aclrtSynchronizeStream(nullptr);
  aclrtMemcpy(result, sizeof result, data, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST);
  std::printf("%g\n", result[0]);

  aclDestroyTensor(ones);
  return aclFinalize();
}
