// The shortest complete Ascend program: out = self + alpha * other.
//
//   source build/toolkit/set_env.sh
//   g++ examples/add.cpp -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64"
//       -lascendcl -lnnopbase -lopapi -o add && ./add
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"

namespace {

void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  std::fprintf(stderr, "status %d: %s", status, aclGetRecentErrMsg());
  std::exit(1);
}

}  // namespace

int main() {
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  aclrtStream stream = nullptr;
  check(aclrtCreateStream(&stream));

  // self, other and out. A descriptor says how to read device memory, and does not own it.
  const int64_t shape[] = {2, 3};
  float host[3][6] = {{0, 1, 2, 3, 4, 5}, {2, 2, 2, 4, 4, 4}, {}};
  const size_t bytes = sizeof host[0];
  void* device[3] = {};
  aclTensor* tensors[3] = {};
  for (int i = 0; i < 3; ++i) {
    check(aclrtMalloc(&device[i], bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpy(device[i], bytes, host[i], bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    tensors[i] =
        aclCreateTensor(shape, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 2, device[i]);
  }
  float alpha_value = 0.5F;
  aclScalar* alpha = aclCreateScalar(&alpha_value, ACL_FLOAT);

  // Phase one checks the arguments; phase two queues the work.
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  check(aclnnAddGetWorkspaceSize(tensors[0], tensors[1], alpha, tensors[2], &workspace_size,
                                 &executor));
  void* workspace = nullptr;
  if (workspace_size > 0) check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclnnAdd(workspace, workspace_size, executor, stream));
  check(aclrtSynchronizeStream(stream));

  check(aclrtMemcpy(host[2], bytes, device[2], bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("out =");
  for (const float value : host[2]) std::printf(" %g", value);
  std::printf("\n");

  check(aclDestroyScalar(alpha));
  for (int i = 0; i < 3; ++i) {
    check(aclDestroyTensor(tensors[i]));
    check(aclrtFree(device[i]));
  }
  if (workspace != nullptr) check(aclrtFree(workspace));
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return 0;
}
