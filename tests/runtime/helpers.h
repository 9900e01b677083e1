// What the tests of the runtime share.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "support/session.h"

// Takes a call, its status, and any words that its message must hold.
#define EXPECT_REFUSED(call, status, ...) \
  EXPECT_TRUE(::foothill::test::refused((call), (status), {__VA_ARGS__}))

namespace foothill::test {

using Floats = std::vector<float>;

inline constexpr int kBadArgument = ACL_ERROR_INVALID_PARAM;
inline constexpr int kBadUse = ACL_ERROR_RT_PARAM_INVALID;
inline constexpr int kNoContext = ACL_ERROR_RT_CONTEXT_NULL;
inline constexpr int kTaskFailed = ACL_ERROR_RT_INTERNAL_ERROR;
inline constexpr int kNull = ACLNN_ERR_PARAM_NULLPTR;
inline constexpr int kInvalid = ACLNN_ERR_PARAM_INVALID;

// Polls for long enough that only a hang gives false.
bool eventually(const std::function<bool()>& condition);

// Gives something that must not happen the chance to.
void linger();

// A new thread has no context and no messages.
void on_new_thread(const std::function<void()>& body);

aclrtStream new_stream();
aclrtEvent new_event();
aclrtContext current_context();
bool is_idle(aclrtStream stream);
void* device_memory(size_t size);
size_t free_device_memory();

// Host functions. The argument of the first is a std::atomic<int>.
void count_call(void* counter);
void throw_boom(void* unused);

// Holds a stream from its construction until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(aclrtStream stream);
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  void open() { open_ = true; }

  // Opens while `call` runs on this thread, and tells whether the call waited for that.
  bool blocks(const std::function<void()>& call);

 private:
  std::atomic<bool> entered_ = false;
  std::atomic<bool> open_ = false;
  std::atomic<bool> left_ = false;
};

aclTensor* describe_floats(void* data, int64_t size);

// A vector of f32 in device memory, with its descriptor.
class DeviceVector {
 public:
  explicit DeviceVector(const Floats& values);
  ~DeviceVector();
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;

  // Phase one, and both phases, of this += alpha * other.
  [[nodiscard]] aclOpExecutor* plan_add(const DeviceVector& other, float alpha = 1) const;
  [[nodiscard]] aclnnStatus add(const DeviceVector& other, aclrtStream stream,
                                float alpha = 1) const;

  // Waits for no stream.
  [[nodiscard]] Floats read() const;

  const size_t bytes;
  void* const data;
  aclTensor* const tensor;
};

// Phase one of self += alpha * other.
aclOpExecutor* plan_inplace_add(const aclTensor* self, const aclTensor* other, float alpha = 1);
aclnnStatus run_inplace_add(aclOpExecutor* executor, aclrtStream stream);

}  // namespace foothill::test
