// Runs Sub, Addcdiv, XLogYScalarOther and LeScalar, each also in place, and shows a refusal.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_addcdiv.h"
#include "aclnnop/aclnn_le_scalar.h"
#include "aclnnop/aclnn_sub.h"
#include "aclnnop/aclnn_x_log_y_scalar_other.h"

namespace {

void expect_success(aclError status) {
  if (status != ACL_SUCCESS) {
    std::fprintf(stderr, "status %d: %s", status, aclGetRecentErrMsg());
    std::exit(1);
  }
}

// An f32 matrix of two columns on the device.
class Matrix {
 public:
  explicit Matrix(const std::vector<float>& values) : count_(values.size()) {
    const int64_t shape[] = {static_cast<int64_t>(count_ / 2), 2};
    expect_success(aclrtMalloc(&data_, bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
    expect_success(aclrtMemcpy(data_, bytes(), values.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
    tensor_ = aclCreateTensor(shape, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 2, data_);
  }
  ~Matrix() {
    aclDestroyTensor(tensor_);
    aclrtFree(data_);
  }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;

  operator aclTensor*() const { return tensor_; }

  void print(const char* label) const {
    std::vector<float> values(count_);
    expect_success(aclrtMemcpy(values.data(), bytes(), data_, bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("  %-9s", label);
    for (const float value : values) std::printf("%9.5g", value);
    std::printf("\n");
  }

 private:
  size_t bytes() const { return count_ * sizeof(float); }

  size_t count_;
  void* data_ = nullptr;
  aclTensor* tensor_ = nullptr;
};

class Number {
 public:
  explicit Number(float value) : scalar_(aclCreateScalar(&value, ACL_FLOAT)) {}
  ~Number() { aclDestroyScalar(scalar_); }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

  operator const aclScalar*() const { return scalar_; }

 private:
  aclScalar* scalar_;
};

// Both phases of an operator on the default stream, and the wait for its result.
template <class PhaseOne, class PhaseTwo, class... Arguments>
void run(PhaseOne phase_one, PhaseTwo phase_two, const Arguments&... arguments) {
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  expect_success(phase_one(arguments..., &size, &executor));
  void* workspace = nullptr;
  if (size > 0) expect_success(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  expect_success(phase_two(workspace, size, executor, nullptr));
  expect_success(aclrtSynchronizeStream(nullptr));
  if (size > 0) expect_success(aclrtFree(workspace));
}

struct Demo {
  explicit Demo(const char* title) {
    std::printf("\n%s\n", title);
    self.print("self");
  }
  void print_results() const {
    out.print("out");
    self.print("in place");
  }

  Matrix self{{0, 1, 2, 3, 4, 5, 6, 7}};
  Matrix out{std::vector<float>(8)};
};

void show_sub() {
  const Demo demo("aclnnSub: self - 2.5 * other");
  const Matrix other({1, 1, 1, 2, 2, 2, 3, 3});
  const Number alpha(2.5F);
  other.print("other");
  run(aclnnSubGetWorkspaceSize, aclnnSub, demo.self, other, alpha, demo.out);
  run(aclnnInplaceSubGetWorkspaceSize, aclnnInplaceSub, demo.self, other, alpha);
  demo.print_results();
}

void show_addcdiv() {
  const Demo demo("aclnnAddcdiv: self + 1.5 * (tensor1 / tensor2)");
  const Matrix tensor1({1, 1, 1, 2, 2, 2, 3, 3});
  const Matrix tensor2({2, 4, 8, 2, 4, 8, 2, 4});
  const Number value(1.5F);
  tensor1.print("tensor1");
  tensor2.print("tensor2");
  run(aclnnAddcdivGetWorkspaceSize, aclnnAddcdiv, demo.self, tensor1, tensor2, value, demo.out);
  run(aclnnInplaceAddcdivGetWorkspaceSize, aclnnInplaceAddcdiv, demo.self, tensor1, tensor2, value);
  demo.print_results();
}

void show_xlogy() {
  const Demo demo("aclnnXLogYScalarOther: self * log(10)");
  const Number other(10);
  run(aclnnXLogYScalarOtherGetWorkspaceSize, aclnnXLogYScalarOther, demo.self, other, demo.out);
  run(aclnnInplaceXLogYScalarOtherGetWorkspaceSize, aclnnInplaceXLogYScalarOther, demo.self, other);
  demo.print_results();
}

void show_le() {
  const Demo demo("aclnnLeScalar: self <= 3");
  const Number other(3);
  run(aclnnLeScalarGetWorkspaceSize, aclnnLeScalar, demo.self, other, demo.out);
  run(aclnnInplaceLeScalarGetWorkspaceSize, aclnnInplaceLeScalar, demo.self, other);
  demo.print_results();
}

void show_refusal() {
  const Matrix tall(std::vector<float>(8));
  const Matrix shorter(std::vector<float>(6));
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  const aclnnStatus status =
      aclnnSubGetWorkspaceSize(tall, shorter, Number(1), tall, &size, &executor);
  std::printf("\nA wrong call gets status %d and a reason:\n  %s", status, aclGetRecentErrMsg());
}

}  // namespace

int main() {
  expect_success(aclInit(nullptr));
  expect_success(aclrtSetDevice(0));
  std::printf("Running on %s\n", aclrtGetSocName());
  show_sub();
  show_addcdiv();
  show_xlogy();
  show_le();
  show_refusal();
  expect_success(aclrtResetDevice(0));
  expect_success(aclFinalize());
  return 0;
}
