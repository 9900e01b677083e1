/* Multiplies matrices of ones in bf16, as a program that has a oneDNN of its own might. */
#include <acl/acl.h>
#include <aclnnop/aclnn_mm.h>
#include <aclnnop/aclnn_ones.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSide = 256 };

/* oneDNN 2.6 calls this function of its own when it compiles a kernel. */
int dnnl_primitive_desc_iterator_create(void) { abort(); }

static void check(int status) {
  if (status == 0) return;
  printf("%d: %s\n", status, aclGetRecentErrMsg());
  exit(0);
}

static void say_whether_loaded(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[4096];
  int is_loaded = 0;
  while (maps && fgets(line, sizeof line, maps)) is_loaded |= strstr(line, "libdnnl") != NULL;
  if (maps) fclose(maps);
  puts(is_loaded ? "loaded" : "not loaded");
}

static aclTensor* matrix(aclDataType type, void** data) {
  const int64_t shape[] = {kSide, kSide};
  check(aclrtMalloc(data, sizeof(float) * kSide * kSide, ACL_MEM_MALLOC_HUGE_FIRST));
  return aclCreateTensor(shape, 2, type, NULL, 0, ACL_FORMAT_ND, shape, 2, *data);
}

static void multiply(const aclTensor* factor, aclTensor* product) {
  uint64_t size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnMmGetWorkspaceSize(factor, factor, product, 0, &size, &executor));
  check(aclnnMm(NULL, 0, executor, NULL));
}

int main(void) {
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  void* ones = NULL;
  void* sums = NULL;
  aclTensor* factor = matrix(ACL_BF16, &ones);
  aclTensor* product = matrix(ACL_FLOAT, &sums);
  uint64_t size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnInplaceOneGetWorkspaceSize(factor, &size, &executor));
  check(aclnnInplaceOne(NULL, 0, executor, NULL));
  check(aclrtSynchronizeStream(NULL));
  say_whether_loaded();

  multiply(factor, product);
  check(aclrtSynchronizeStream(NULL));
  say_whether_loaded();
  float sum = 0;
  check(aclrtMemcpy(&sum, sizeof sum, sums, sizeof sum, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%g\n", sum);

  /* The stream's worker is then inside the library as its static objects are destroyed. */
  for (int turn = 0; turn < 500; ++turn) multiply(factor, product);
  return 0;
}
