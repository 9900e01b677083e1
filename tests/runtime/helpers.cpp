#include "runtime/helpers.h"

#include <stdexcept>

#include "aclnnop/aclnn_add.h"

namespace foothill::test {

using namespace std::chrono_literals;

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

void linger() { std::this_thread::sleep_for(20ms); }

void on_new_thread(const std::function<void()>& body) { std::thread(body).join(); }

aclrtStream new_stream() {
  aclrtStream stream = nullptr;
  EXPECT_OK(aclrtCreateStream(&stream));
  return stream;
}

aclrtEvent new_event() {
  aclrtEvent event = nullptr;
  EXPECT_OK(aclrtCreateEvent(&event));
  return event;
}

aclrtContext current_context() {
  aclrtContext context = nullptr;
  EXPECT_OK(aclrtGetCurrentContext(&context));
  return context;
}

bool is_idle(aclrtStream stream) {
  aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
  EXPECT_OK(aclrtStreamQuery(stream, &status));
  EXPECT_NE(status, ACL_STREAM_STATUS_RESERVED);
  return status == ACL_STREAM_STATUS_COMPLETE;
}

void* device_memory(size_t size) {
  void* address = nullptr;
  EXPECT_OK(aclrtMalloc(&address, size, ACL_MEM_MALLOC_HUGE_FIRST));
  return address;
}

size_t free_device_memory() {
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
  return free;
}

void count_call(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

void throw_boom(void* /*unused*/) { throw std::runtime_error("boom"); }

Gate::Gate(aclrtStream stream) {
  const aclrtHostFunc hold = [](void* argument) {
    Gate& gate = *static_cast<Gate*>(argument);
    gate.entered_ = true;
    EXPECT_TRUE(eventually([&] { return gate.open_.load(); })) << "the gate was never opened";
    gate.left_ = true;
  };
  EXPECT_OK(aclrtLaunchHostFunc(stream, hold, this));
  EXPECT_TRUE(eventually([&] { return entered_.load(); }));
}

Gate::~Gate() {
  open();
  EXPECT_TRUE(eventually([&] { return left_.load(); }));
}

bool Gate::blocks(const std::function<void()>& call) {
  const std::jthread opener([&] {
    linger();
    open();
  });
  call();
  return left_;
}

aclTensor* describe_floats(void* data, int64_t size) {
  aclTensor* tensor =
      aclCreateTensor(&size, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &size, 1, data);
  EXPECT_NE(tensor, nullptr) << recent_message();
  return tensor;
}

DeviceVector::DeviceVector(const Floats& values)
    : bytes(values.size() * sizeof(float)),
      data(device_memory(bytes)),
      tensor(describe_floats(data, std::ssize(values))) {
  EXPECT_OK(aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
}

DeviceVector::~DeviceVector() {
  EXPECT_OK(aclDestroyTensor(tensor));
  EXPECT_OK(aclrtFree(data));
}

aclOpExecutor* DeviceVector::plan_add(const DeviceVector& other, float alpha) const {
  return plan_inplace_add(tensor, other.tensor, alpha);
}

aclnnStatus DeviceVector::add(const DeviceVector& other, aclrtStream stream, float alpha) const {
  return run_inplace_add(plan_add(other, alpha), stream);
}

Floats DeviceVector::read() const {
  Floats values(bytes / sizeof(float));
  EXPECT_OK(aclrtMemcpy(values.data(), bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  return values;
}

aclOpExecutor* plan_inplace_add(const aclTensor* self, const aclTensor* other, float alpha) {
  aclScalar* scalar = aclCreateScalar(&alpha, ACL_FLOAT);
  uint64_t workspace_size = 1;
  aclOpExecutor* executor = nullptr;
  EXPECT_OK(aclnnInplaceAddGetWorkspaceSize(self, other, scalar, &workspace_size, &executor));
  EXPECT_EQ(workspace_size, 0U);
  EXPECT_OK(aclDestroyScalar(scalar));
  return executor;
}

aclnnStatus run_inplace_add(aclOpExecutor* executor, aclrtStream stream) {
  return aclnnInplaceAdd(nullptr, 0, executor, stream);
}

}  // namespace foothill::test
