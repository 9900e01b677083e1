#include "runtime/helpers.h"

namespace foothill::test {
namespace {

Variables two_devices() { return {{"FOOTHILL_DEVICE_COUNT", "2"}}; }

int32_t current_device() {
  int32_t device = -1;
  EXPECT_OK(aclrtGetDevice(&device));
  return device;
}

bool is_active(int32_t device) {
  uint32_t flags = 1;
  int32_t active = -1;
  EXPECT_OK(aclrtGetPrimaryCtxState(device, &flags, &active));
  EXPECT_EQ(flags, 0U);
  return active == 1;
}

TEST(Device, ANewThreadHasNoContext) {
  const Session session;
  const DeviceVector vector({1});
  on_new_thread([&] {
    int32_t device = -1;
    void* result = nullptr;
    size_t size = 0;
    float value = 0;
    EXPECT_REFUSED(aclrtGetDevice(&device), kNoContext, "aclrtSetDevice");
    EXPECT_REFUSED(aclrtGetCurrentContext(&result), kNoContext);
    EXPECT_REFUSED(aclrtCtxGetCurrentDefaultStream(&result), kNoContext);
    EXPECT_REFUSED(aclrtCreateStream(&result), kNoContext);
    EXPECT_REFUSED(aclrtCreateEvent(&result), kNoContext);
    EXPECT_REFUSED(aclrtMalloc(&result, 4, ACL_MEM_MALLOC_HUGE_FIRST), kNoContext);
    EXPECT_REFUSED(aclrtGetMemInfo(ACL_HBM_MEM, &size, &size), kNoContext);
    EXPECT_REFUSED(aclrtMemcpy(&value, 4, vector.data, 4, ACL_MEMCPY_DEVICE_TO_HOST), kNoContext);
    EXPECT_REFUSED(aclrtSynchronizeDevice(), kNoContext);
    EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), kNoContext);
    EXPECT_REFUSED(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 1), kNoContext);
    EXPECT_REFUSED(vector.add(vector, session.stream), kNoContext, "aclnnInplaceAdd");
    EXPECT_TRUE(device == -1 && result == nullptr && size == 0 && value == 0);
    uint32_t count = 0;
    EXPECT_OK(aclrtGetDeviceCount(&count));
  });
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(vector.read(), Floats{1});
}

TEST(Device, RefusesAnIdOutOfRange) {
  const Session session(two_devices());
  constexpr int kBadId = ACL_ERROR_RT_INVALID_DEVICEID;
  for (const int32_t id : {-1, 2, INT32_MAX}) {
    aclrtContext context = nullptr;
    int32_t flag = 0;
    int64_t value = 0;
    aclrtUuid uuid{};
    EXPECT_REFUSED(aclrtSetDevice(id), kBadId, "0 to 1", "FOOTHILL_DEVICE_COUNT");
    EXPECT_REFUSED(aclrtResetDevice(id), kBadId);
    EXPECT_REFUSED(aclrtResetDeviceForce(id), kBadId);
    EXPECT_REFUSED(aclrtCreateContext(&context, id), kBadId);
    EXPECT_REFUSED(aclrtGetPrimaryCtxState(id, nullptr, &flag), kBadId);
    EXPECT_REFUSED(aclrtGetDeviceInfo(id, ACL_DEV_ATTR_IS_VIRTUAL, &value), kBadId);
    EXPECT_REFUSED(aclGetDeviceCapability(id, ACL_DEVICE_INFO_L2_SIZE, &value), kBadId);
    EXPECT_REFUSED(aclrtDeviceGetUuid(id, &uuid), kBadId);
    EXPECT_REFUSED(aclrtDeviceCanAccessPeer(&flag, 0, id), kBadId);
    EXPECT_REFUSED(aclrtDeviceEnablePeerAccess(id, 0), kBadId);
    EXPECT_REFUSED(aclrtDeviceDisablePeerAccess(id), kBadId);
  }
  EXPECT_EQ(current_device(), 0);
}

TEST(Device, RefusesANullPlaceForAResult) {
  const Session session;
  EXPECT_REFUSED(aclrtGetDeviceCount(nullptr), kBadArgument, "count");
  EXPECT_REFUSED(aclrtGetDevice(nullptr), kBadArgument, "deviceId");
  EXPECT_REFUSED(aclrtGetRunMode(nullptr), kBadArgument, "runMode");
  EXPECT_REFUSED(aclrtCreateContext(nullptr, 0), kBadArgument, "context");
  EXPECT_REFUSED(aclrtGetCurrentContext(nullptr), kBadArgument, "context");
  EXPECT_REFUSED(aclrtCreateStream(nullptr), kBadArgument, "stream");
  EXPECT_REFUSED(aclrtStreamQuery(nullptr, nullptr), kBadArgument, "status");
  EXPECT_REFUSED(aclrtCreateEvent(nullptr), kBadArgument, "event");
  EXPECT_REFUSED(aclrtMalloc(nullptr, 1, ACL_MEM_MALLOC_HUGE_FIRST), kBadArgument, "devPtr");
  EXPECT_REFUSED(aclrtMallocHost(nullptr, 1), kBadArgument, "hostPtr");
  EXPECT_REFUSED(aclrtGetMemInfo(ACL_HBM_MEM, nullptr, nullptr), kBadArgument, "free");
}

TEST(Device, ThreadsShareItsDefaultContextButChooseTheirOwnDevice) {
  const Session session(two_devices());
  aclrtContext first = current_context();
  on_new_thread([&] {
    ASSERT_OK(aclrtSetDevice(0));
    EXPECT_EQ(current_context(), first);
    ASSERT_OK(aclrtSetDevice(1));
    EXPECT_NE(current_context(), first);
    EXPECT_EQ(current_device(), 1);
  });
  EXPECT_EQ(current_device(), 0);
}

TEST(Device, OnlyTheLastResetWaitsAndReleases) {
  const Session session(two_devices());
  EXPECT_FALSE(is_active(1));
  aclrtContext context = current_context();
  ASSERT_OK(aclrtSetDevice(0));
  Gate gate(session.stream);
  EXPECT_OK(aclrtResetDevice(0));
  EXPECT_TRUE(is_active(0));
  EXPECT_TRUE(gate.blocks([] { EXPECT_OK(aclrtResetDevice(0)); }));
  EXPECT_FALSE(is_active(0));
  EXPECT_REFUSED(aclrtSetCurrentContext(context), kNoContext, "reset");
  EXPECT_OK(aclrtResetDevice(0));
  EXPECT_OK(aclrtSetDevice(0));
  EXPECT_TRUE(is_active(0));
}

// ggml frees a back end in this order.
TEST(Device, StreamsAndMemoryOutliveAReset) {
  const Session session;
  const DeviceVector vector({1, 2});
  ASSERT_OK(aclrtResetDevice(0));
  EXPECT_OK(vector.add(vector, session.stream));
  EXPECT_OK(aclrtDestroyStream(session.stream));
  EXPECT_EQ(vector.read(), (Floats{2, 4}));
}

TEST(Device, AForcedResetIgnoresTheCount) {
  const Session session;
  ASSERT_OK(aclrtSetDevice(0));
  ASSERT_OK(aclrtResetDeviceForce(0));
  EXPECT_FALSE(is_active(0));
  EXPECT_REFUSED(aclrtSynchronizeDevice(), kNoContext);
  EXPECT_REFUSED(aclrtResetDeviceForce(0), kNoContext);
  ASSERT_OK(aclrtSetDevice(0));
  EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), kBadUse);
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
}

TEST(Device, SynchronisingCoversAllItsContextsAndNoOtherDevice) {
  const Session session(two_devices());
  Gate gate(session.stream);
  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_OK(aclrtSynchronizeDevice());
  aclrtContext context = nullptr;
  ASSERT_OK(aclrtCreateContext(&context, 0));
  EXPECT_REFUSED(aclrtSynchronizeDeviceWithTimeout(1), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  EXPECT_REFUSED(aclrtSynchronizeDeviceWithTimeout(-2), kBadArgument, "timeout");
  EXPECT_TRUE(gate.blocks([] { EXPECT_OK(aclrtSynchronizeDevice()); }));
  EXPECT_OK(aclrtSynchronizeDeviceWithTimeout(-1));
}

TEST(Device, DescribesItself) {
  const Session session;
  aclrtRunMode mode = ACL_DEVICE;
  EXPECT_OK(aclrtGetRunMode(&mode));
  EXPECT_EQ(mode, ACL_HOST);
  const std::map<aclDeviceInfo, aclrtDevAttr> synonyms{
      {ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEV_ATTR_AICORE_CORE_NUM},
      {ACL_DEVICE_INFO_VECTOR_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM},
      {ACL_DEVICE_INFO_L2_SIZE, ACL_DEV_ATTR_L2_CACHE_SIZE}};
  int64_t capability = 0;
  int64_t value = 0;
  for (const auto& [info, attribute] : synonyms) {
    EXPECT_OK(aclGetDeviceCapability(0, info, &capability));
    EXPECT_OK(aclrtGetDeviceInfo(0, attribute, &value));
    EXPECT_GT(value, 0);
    EXPECT_EQ(capability, value);
  }
  EXPECT_REFUSED(aclGetDeviceCapability(0, ACL_DEVICE_INFO_UNDEFINED, &value), kBadArgument);
  EXPECT_REFUSED(aclrtGetDeviceInfo(0, aclrtDevAttr(7), &value), kBadArgument, "attr is 7");
}

TEST(Device, HardwareModesDoNotChangeResults) {
  const Session session;
  EXPECT_OK(aclrtSetOpWaitTimeout(1));
  EXPECT_OK(aclrtSetOpExecuteTimeOut(1));
  EXPECT_OK(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN));
  EXPECT_OK(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION));
  EXPECT_REFUSED(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_UNDEF), kBadArgument, "mode");
  const DeviceVector vector({std::numeric_limits<float>::max()});
  EXPECT_OK(vector.add(vector, session.stream));
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(vector.read(), Floats{std::numeric_limits<float>::infinity()});
}

TEST(Device, CopiesToAnotherNeedPeerAccess) {
  const Session session(two_devices());
  const DeviceVector source({1, 2});
  ASSERT_OK(aclrtSetDevice(1));
  const DeviceVector target({0, 0});
  const auto copy = [&] {
    return aclrtMemcpy(target.data, 8, source.data, 8, ACL_MEMCPY_DEVICE_TO_DEVICE);
  };
  int32_t possible = 0;
  EXPECT_OK(aclrtDeviceCanAccessPeer(&possible, 1, 0));
  EXPECT_EQ(possible, 1);
  EXPECT_REFUSED(copy(), kBadUse, "aclrtDeviceEnablePeerAccess");
  EXPECT_REFUSED(aclrtDeviceEnablePeerAccess(0, 1), kBadArgument, "flags");
  // ggml repeats the call, and may name the current device.
  for (const int32_t peer : {0, 0, 1}) EXPECT_OK(aclrtDeviceEnablePeerAccess(peer, 0));
  EXPECT_OK(copy());
  EXPECT_EQ(target.read(), (Floats{1, 2}));
  EXPECT_OK(aclrtDeviceDisablePeerAccess(0));
  EXPECT_REFUSED(copy(), kBadUse);
}

TEST(Context, BecomesCurrentAndCarriesItsDevice) {
  const Session session(two_devices());
  aclrtContext first = current_context();
  aclrtContext second = nullptr;
  ASSERT_OK(aclrtCreateContext(&second, 1));
  EXPECT_EQ(current_context(), second);
  EXPECT_EQ(current_device(), 1);
  aclrtStream stream = new_stream();
  ASSERT_OK(aclrtSetCurrentContext(first));
  EXPECT_EQ(current_device(), 0);
  on_new_thread([&] {
    ASSERT_OK(aclrtSetCurrentContext(second));
    EXPECT_OK(aclrtSynchronizeStream(stream));
  });
}

TEST(Context, RefusesTheStreamOfAnother) {
  const Session session;
  const DeviceVector vector({1});
  aclrtContext other = nullptr;
  ASSERT_OK(aclrtCreateContext(&other, 0));
  constexpr int kForeign = ACL_ERROR_RT_STREAM_CONTEXT;
  EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), kForeign, "aclrtSetCurrentContext");
  EXPECT_REFUSED(aclrtDestroyStream(session.stream), kForeign);
  EXPECT_REFUSED(aclrtRecordEvent(new_event(), session.stream), kForeign);
  EXPECT_REFUSED(aclrtMemsetAsync(vector.data, 4, 0, 4, session.stream), kForeign);
  EXPECT_REFUSED(vector.add(vector, session.stream), kForeign);
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(vector.read(), Floats{1});
}

TEST(Context, DestructionWaitsAndTakesItsStreams) {
  const Session session;
  EXPECT_REFUSED(aclrtDestroyContext(current_context()), kBadUse, "default context");
  EXPECT_REFUSED(aclrtDestroyContext(nullptr), kBadArgument);
  EXPECT_REFUSED(aclrtSetCurrentContext(nullptr), kBadArgument);
  aclrtContext context = nullptr;
  ASSERT_OK(aclrtCreateContext(&context, 0));
  aclrtStream stream = new_stream();
  Gate gate(stream);
  EXPECT_TRUE(gate.blocks([&] { EXPECT_OK(aclrtDestroyContext(context)); }));
  EXPECT_REFUSED(aclrtSynchronizeDevice(), kNoContext, "destroyed");
  EXPECT_REFUSED(aclrtSynchronizeStream(stream), kBadUse);
  EXPECT_REFUSED(aclrtSetCurrentContext(context), kBadUse);
  EXPECT_REFUSED(aclrtDestroyContext(context), kBadUse);
}

}  // namespace
}  // namespace foothill::test
