// Our side. A timed call is both phases and the synchronise, or with --batches only the phases.
#include <array>
#include <iostream>
#include <string_view>

#include "aclnnop/aclnn_ops_math.h"
#include "device.h"
#include "harness.h"

namespace bench {
namespace {

aclrtStream stream = nullptr;

struct Arguments {
  std::vector<std::shared_ptr<std::byte>> memory;
  std::vector<std::shared_ptr<aclTensor>> tensors;
  std::shared_ptr<aclScalar> scalar;

  void add(const Operand& operand) {
    constexpr std::array kTypes{ACL_BOOL, ACL_INT8,  ACL_INT64,    ACL_FLOAT16,
                                ACL_BF16, ACL_FLOAT, ACL_COMPLEX64};
    std::vector<std::byte> host(operand.storage_bytes());
    fill(host, operand.type);
    void* data = memory.emplace_back(device_memory(host.size())).get();
    check(aclrtMemcpy(data, host.size(), host.data(), host.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    const int64_t storage = operand.storage_elements();
    tensors.emplace_back(
        aclCreateTensor(operand.shape.data(), operand.shape.size(),
                        kTypes[static_cast<size_t>(operand.type)], operand.strides.data(), 0,
                        ACL_FORMAT_ND, &storage, 1, data),
        aclDestroyTensor);
  }

  template <class T>
  const aclScalar* set_scalar(T value, aclDataType type) {
    scalar.reset(aclCreateScalar(&value, type), aclDestroyScalar);
    return scalar.get();
  }
};

template <bool kWait, auto kPhaseOne, auto kPhaseTwo, class... Handles>
Call bind(const std::shared_ptr<Arguments>& owner, Handles... handles) {
  return [owner, handles...] {
    uint64_t workspace_size = 0;
    aclOpExecutor* executor = nullptr;
    check(kPhaseOne(handles..., &workspace_size, &executor));
    check(kPhaseTwo(workspace_of(workspace_size), workspace_size, executor, stream));
    if constexpr (kWait) check(aclrtSynchronizeStream(stream));
  };
}

template <bool kWait>
Call prepare(const Problem& problem) {
  const auto owner = std::make_shared<Arguments>();
  for (const Operand& operand : problem.operands) owner->add(operand);
  const auto tensor = [&](size_t i) { return owner->tensors[i].get(); };
  switch (problem.op) {
    case Op::sub:
      return bind<kWait, aclnnSubGetWorkspaceSize, aclnnSub>(
          owner, tensor(0), tensor(1),
          problem.alpha == 1 ? owner->set_scalar(int64_t{1}, ACL_INT64)
                             : owner->set_scalar(problem.alpha, ACL_DOUBLE),
          tensor(2));
    case Op::sub_in_place:
      return bind<kWait, aclnnInplaceSubGetWorkspaceSize, aclnnInplaceSub>(
          owner, tensor(0), tensor(1), owner->set_scalar(int64_t{1}, ACL_INT64));
    case Op::addcdiv:
      return bind<kWait, aclnnAddcdivGetWorkspaceSize, aclnnAddcdiv>(
          owner, tensor(0), tensor(1), tensor(2), owner->set_scalar(kAddcdivValue, ACL_DOUBLE),
          tensor(3));
    case Op::le_scalar:
      return bind<kWait, aclnnLeScalarGetWorkspaceSize, aclnnLeScalar>(
          owner, tensor(0), owner->set_scalar(kScalarOther, ACL_DOUBLE), tensor(1));
    default:
      return bind<kWait, aclnnXLogYScalarOtherGetWorkspaceSize, aclnnXLogYScalarOther>(
          owner, tensor(0), owner->set_scalar(kScalarOther, ACL_DOUBLE), tensor(1));
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "--describe") {
    bench::describe_cases();
    return 0;
  }
  if (!mode.empty() && mode != "--batches") {
    throw std::runtime_error("usage: bench_foothill [--describe | --batches]");
  }
  bench::check(aclInit(nullptr));
  bench::check(aclrtSetDevice(0));
  bench::check(aclrtCreateStream(&bench::stream));
  if (mode == "--batches") {
    bench::serve_batches(bench::prepare<false>, bench::stream);
  } else {
    bench::add_bandwidth_benchmarks();
    bench::serve(bench::prepare<true>);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
