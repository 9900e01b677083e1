// Our side of adam.py: a step of Adam as eight calls and one synchronise.
#include <chrono>
#include <iostream>
#include <string>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_addcdiv.h"
#include "aclnnop/aclnn_addcmul.h"
#include "aclnnop/aclnn_div.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_sqrt.h"
#include "device.h"

namespace bench {
namespace {

class Vector {
 public:
  Vector(int64_t count, float value) : bytes_(count * sizeof(float)), data_(device_memory(bytes_)) {
    const std::vector<float> host(count, value);
    check(aclrtMemcpy(data_.get(), bytes_, host.data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE));
    const int64_t stride = 1;
    tensor_.reset(
        aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &count, 1, data_.get()),
        aclDestroyTensor);
  }

  [[nodiscard]] aclTensor* get() const { return tensor_.get(); }

  [[nodiscard]] float last() const {
    float value = 0;
    check(aclrtMemcpy(&value, sizeof value, data_.get() + bytes_ - sizeof value, sizeof value,
                      ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
  }

 private:
  size_t bytes_;
  std::shared_ptr<std::byte> data_;
  std::shared_ptr<aclTensor> tensor_;
};

std::shared_ptr<aclScalar> number(double value) {
  return {aclCreateScalar(&value, ACL_DOUBLE), aclDestroyScalar};
}

template <auto kPhaseOne, auto kPhaseTwo, class... Owners>
void launch(aclrtStream stream, const Owners&... arguments) {
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  check(kPhaseOne(arguments.get()..., &workspace_size, &executor));
  check(kPhaseTwo(workspace_of(workspace_size), workspace_size, executor, stream));
}

// The numbers are those of adam.py, which checks that the parameters agree.
void serve_adam(int64_t count, aclrtStream stream) {
  const Vector parameter(count, 1);
  const Vector gradient(count, 0.5);
  const Vector mean(count, 0);
  const Vector variance(count, 0);
  const Vector root(count, 0);
  const auto step = [&] {
    launch<aclnnInplaceMulsGetWorkspaceSize, aclnnInplaceMuls>(stream, mean, number(0.9));
    launch<aclnnInplaceAddGetWorkspaceSize, aclnnInplaceAdd>(stream, mean, gradient, number(0.1));
    launch<aclnnInplaceMulsGetWorkspaceSize, aclnnInplaceMuls>(stream, variance, number(0.999));
    launch<aclnnInplaceAddcmulGetWorkspaceSize, aclnnInplaceAddcmul>(stream, variance, gradient,
                                                                     gradient, number(0.001));
    launch<aclnnSqrtGetWorkspaceSize, aclnnSqrt>(stream, variance, root);
    launch<aclnnInplaceDivsGetWorkspaceSize, aclnnInplaceDivs>(stream, root, number(0.3));
    launch<aclnnInplaceAddsGetWorkspaceSize, aclnnInplaceAdds>(stream, root, number(1e-8),
                                                               number(1));
    launch<aclnnInplaceAddcdivGetWorkspaceSize, aclnnInplaceAddcdiv>(stream, parameter, mean, root,
                                                                     number(-0.001));
    check(aclrtSynchronizeStream(stream));
  };

  std::cout << '\n' << std::flush;
  std::cout.precision(9);
  int steps = 0;
  for (std::string name; std::getline(std::cin >> steps, name);) {
    using Clock = std::chrono::steady_clock;
    step();
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < steps; ++i) step();
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    std::cout << elapsed.count() / steps << ' ' << parameter.last() << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const int64_t count = argc == 2 ? std::stoll(argv[1]) : 0;
  if (count < 1) throw std::runtime_error("usage: bench_adam ELEMENTS");
  aclrtStream stream = nullptr;
  bench::check(aclInit(nullptr));
  bench::check(aclrtSetDevice(0));
  bench::check(aclrtCreateStream(&stream));
  bench::serve_adam(count, stream);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
