// Our side of the GPU benchmark. It never touches device memory from the host.
#include <array>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "device.h"
#include "harness.h"

namespace bench {
namespace {

constexpr size_t kCopyBytes = 256 << 20;

Call prepare_copy(aclrtStream stream) {
  const auto from = device_memory(kCopyBytes);
  const auto to = device_memory(kCopyBytes);
  std::vector<std::byte> host(kCopyBytes);
  fill(host, Type::f32);
  check(aclrtMemcpy(from.get(), kCopyBytes, host.data(), kCopyBytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return [from, to, stream] {
    check(aclrtMemcpyAsync(to.get(), kCopyBytes, from.get(), kCopyBytes,
                           ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
  };
}

}  // namespace

void describe_cases() {
  // In the order of the enums. The dtypes have PyTorch's names.
  constexpr std::array kOps{"sub", "sub_in_place", "addcdiv", "le_scalar", "xlogy"};
  constexpr std::array kTypes{"bool",     "int8",    "int64",    "float16",
                              "bfloat16", "float32", "complex64"};
  nlohmann::ordered_json cases;
  for (const auto& [name, problem] : all_problems()) {
    nlohmann::ordered_json& entry = cases[name];
    entry["op"] = kOps[static_cast<size_t>(problem.op)];
    entry["alpha"] = problem.alpha;
    for (const Operand& operand : problem.operands) {
      entry["operands"].push_back({{"dtype", kTypes[static_cast<size_t>(operand.type)]},
                                   {"shape", operand.shape},
                                   {"strides", operand.strides},
                                   {"storage_elements", operand.storage_elements()}});
    }
  }
  std::cout << nlohmann::ordered_json{{"copy_bytes", kCopyBytes},
                                      {"addcdiv_value", kAddcdivValue},
                                      {"scalar_other", kScalarOther},
                                      {"cases", cases}}
            << '\n';
}

void serve_batches(Call (*prepare)(const Problem&), aclrtStream stream) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const Call copy = prepare_copy(stream);
  announce(prepare);

  Current current;
  int rounds = 0;
  int copies = 0;
  int calls = 0;
  for (std::string name; std::getline(std::cin >> rounds >> copies >> calls >> std::ws, name);) {
    const Call& call = current.select(name);
    nlohmann::json times;
    for (int round = 0; round < rounds; ++round) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < copies; ++i) copy();
      for (int i = 0; i < calls; ++i) call();
      const Seconds enqueued = Clock::now() - start;
      check(aclrtSynchronizeStream(stream));
      const Seconds finished = Clock::now() - start;
      times.push_back({enqueued.count(), finished.count()});
    }
    std::cout << times << '\n' << std::flush;
  }
}

}  // namespace bench
