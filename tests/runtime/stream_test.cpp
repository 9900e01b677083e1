#include <unistd.h>

#include <set>

#include "runtime/helpers.h"

namespace foothill::test {
namespace {

constexpr int kQueueDepth = 32768;

int32_t id_of(aclrtStream stream) {
  int32_t id = -1;
  EXPECT_OK(aclrtStreamGetId(stream, &id));
  return id;
}

TEST(Stream, RunsTasksLaterAndInOrder) {
  const Session session;
  const DeviceVector value({1});
  const DeviceVector one({1});
  Gate gate(session.stream);
  // Doubling and adding do not commute.
  for (int step = 0; step < 10; ++step) {
    ASSERT_OK(value.add(value, session.stream));
    ASSERT_OK(value.add(one, session.stream));
  }
  linger();
  EXPECT_FALSE(is_idle(session.stream));
  EXPECT_EQ(value.read(), Floats{1});
  EXPECT_TRUE(gate.blocks([&] { EXPECT_OK(aclrtSynchronizeStream(session.stream)); }));
  EXPECT_TRUE(is_idle(session.stream));
  EXPECT_EQ(value.read(), Floats{2047});
}

TEST(Stream, MakesProgressWithoutBeingAsked) {
  const Session session;
  const DeviceVector vector({1});
  aclrtEvent end = new_event();
  // Any query would hurry the stream, and reading its output would be a race. So the time at
  // which it reached an event is compared with the time at which the first query came.
  aclrtEvent asked = new_event();
  auto pause = std::chrono::milliseconds(10);
  EXPECT_TRUE(eventually([&] {
    EXPECT_OK(vector.add(vector, session.stream));
    EXPECT_OK(aclrtRecordEvent(end, session.stream));
    std::this_thread::sleep_for(pause *= 2);
    EXPECT_OK(aclrtRecordEvent(asked, nullptr));
    EXPECT_OK(aclrtSynchronizeDevice());
    float elapsed = 0;
    return aclrtEventElapsedTime(&elapsed, end, asked) == ACL_SUCCESS;
  }));
  recent_message();
}

TEST(Stream, WorksAgainAfterALongRest) {
  const Session session;
  const DeviceVector vector({1});
  for (const float expected : {2.0F, 4.0F}) {
    ASSERT_OK(vector.add(vector, session.stream));
    ASSERT_TRUE(eventually([&] { return is_idle(session.stream); }));
    EXPECT_EQ(vector.read(), Floats{expected});
    // Long enough for the stream's thread to end.
    if (expected == 2) std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
}

TEST(Stream, IsIndependentOfTheOthers) {
  const Session session;
  const DeviceVector vector({1});
  const Gate on_default(nullptr);
  const Gate on_other(new_stream());
  EXPECT_OK(vector.add(vector, session.stream));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(vector.read(), Floats{2});
}

TEST(Stream, NullIsTheContextsDefault) {
  const Session session;
  aclrtStream standard = nullptr;
  ASSERT_OK(aclrtCtxGetCurrentDefaultStream(&standard));
  EXPECT_EQ(id_of(standard), id_of(nullptr));
  EXPECT_REFUSED(aclrtDestroyStream(standard), kBadUse, "default stream");
  EXPECT_REFUSED(aclrtDestroyStreamForce(standard), kBadUse);
  EXPECT_REFUSED(aclrtDestroyStream(nullptr), kBadArgument);
  const Gate gate(nullptr);
  EXPECT_FALSE(is_idle(standard));
  aclrtContext other = nullptr;
  ASSERT_OK(aclrtCreateContext(&other, 0));
  EXPECT_TRUE(is_idle(nullptr));
}

TEST(Stream, TakesAnyPriorityAndAnyFlagButPersistent) {
  const Session session;
  std::set<int32_t> ids;
  aclrtStream stream = nullptr;
  for (const uint32_t flag : {0U, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC, 0x8000U}) {
    ASSERT_OK(aclrtCreateStreamWithConfig(&stream, 99, flag));
    EXPECT_TRUE(ids.insert(id_of(stream)).second);
    EXPECT_OK(aclrtSynchronizeStream(stream));
  }
  EXPECT_REFUSED(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_PERSISTENT),
                 ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
}

TEST(Stream, AWaitCanTimeOut) {
  const Session session;
  const DeviceVector vector({1});
  Gate gate(session.stream);
  ASSERT_OK(vector.add(vector, session.stream));
  for (const int32_t timeout : {0, 5}) {
    EXPECT_REFUSED(aclrtSynchronizeStreamWithTimeout(session.stream, timeout),
                   ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  }
  EXPECT_REFUSED(aclrtSynchronizeStreamWithTimeout(session.stream, -2), kBadArgument, "timeout");
  gate.open();
  EXPECT_OK(aclrtSynchronizeStreamWithTimeout(session.stream, INT32_MAX));
  EXPECT_EQ(vector.read(), Floats{2});
  EXPECT_OK(aclrtSynchronizeStreamWithTimeout(session.stream, 0));
}

TEST(Stream, DestructionFinishesItsTasks) {
  const Session session;
  const DeviceVector vector({1});
  Gate gate(session.stream);
  ASSERT_OK(vector.add(vector, session.stream));
  EXPECT_TRUE(gate.blocks([&] { EXPECT_OK(aclrtDestroyStream(session.stream)); }));
  EXPECT_EQ(vector.read(), Floats{2});
}

TEST(Stream, ForcedDestructionDropsItsTasksButCompletesItsEvents) {
  const Session session;
  const DeviceVector vector({1});
  aclrtEvent event = new_event();
  Gate gate(session.stream);
  ASSERT_OK(vector.add(vector, session.stream));
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  ASSERT_OK(aclrtDestroyStreamForce(session.stream));
  gate.open();
  EXPECT_OK(aclrtSynchronizeEvent(event));
  EXPECT_EQ(vector.read(), Floats{1});
}

TEST(Stream, AStaleOrForeignHandleIsRecognised) {
  const Session session;
  const DeviceVector vector({1});
  ASSERT_OK(aclrtDestroyStream(session.stream));
  aclrtStream successor = new_stream();
  int32_t id = 0;
  for (aclrtStream bad : {session.stream, new_event(), vector.data, static_cast<void*>(&id)}) {
    aclrtStreamStatus status{};
    EXPECT_REFUSED(aclrtSynchronizeStream(bad), kBadUse, "not a live stream");
    EXPECT_REFUSED(aclrtDestroyStream(bad), kBadUse);
    EXPECT_REFUSED(aclrtDestroyStreamForce(bad), kBadUse);
    EXPECT_REFUSED(aclrtStreamQuery(bad, &status), kBadUse);
    EXPECT_REFUSED(aclrtStreamGetId(bad, &id), kBadUse);
    EXPECT_REFUSED(aclrtSetStreamFailureMode(bad, ACL_STOP_ON_FAILURE), kBadUse);
    EXPECT_REFUSED(aclrtLaunchHostFunc(bad, throw_boom, nullptr), kBadUse);
    EXPECT_REFUSED(aclrtMemsetAsync(vector.data, 4, 0, 4, bad), kBadUse);
    EXPECT_REFUSED(vector.add(vector, bad), kBadUse);
  }
  EXPECT_OK(aclrtSynchronizeStream(successor));
  EXPECT_EQ(vector.read(), Floats{1});
}

TEST(Stream, ADeviceHasAtMost4096) {
  const Session session;
  aclrtStream handle = nullptr;
  // The default stream and the session's count too.
  for (int count = 2; count < 4096; ++count) ASSERT_OK(aclrtCreateStream(&handle));
  EXPECT_REFUSED(aclrtCreateStream(&handle), ACL_ERROR_RT_NO_STREAM_RESOURCE, "4096");
  EXPECT_REFUSED(aclrtCreateContext(&handle, 0), ACL_ERROR_RT_NO_STREAM_RESOURCE);
  ASSERT_OK(aclrtDestroyStream(session.stream));
  EXPECT_OK(aclrtCreateStream(&handle));
}

TEST(Stream, AFullQueueHoldsItsProducerBack) {
  const Session session;
  const DeviceVector sum({0});
  const DeviceVector one({1});
  aclOpExecutor* executor = sum.plan_add(one);
  ASSERT_OK(aclSetAclOpExecutorRepeatable(executor));
  Gate gate(session.stream);
  for (int i = 0; i < kQueueDepth; ++i) ASSERT_OK(run_inplace_add(executor, session.stream));

  // Neither a free nor a callback may wait for room.
  EXPECT_OK(aclrtFree(device_memory(64)));
  const aclrtHostFunc overfill = [](void* full) {
    EXPECT_REFUSED(aclrtLaunchHostFunc(full, throw_boom, nullptr), ACL_ERROR_RT_STREAM_TASK_FULL);
  };
  ASSERT_OK(aclrtLaunchHostFunc(nullptr, overfill, session.stream));
  ASSERT_OK(aclrtSynchronizeStream(nullptr));

  EXPECT_TRUE(gate.blocks([&] { EXPECT_OK(run_inplace_add(executor, session.stream)); }));
  EXPECT_OK(aclDestroyAclOpExecutor(executor));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(sum.read(), Floats{kQueueDepth + 1});
}

TEST(Failure, IsReportedOnceAndLaterTasksRun) {
  const Session session;
  const DeviceVector vector({1});
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, throw_boom, nullptr));
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, [](void*) { throw 1; }, nullptr));
  ASSERT_OK(vector.add(vector, session.stream));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
  EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), kTaskFailed, "boom", "task 1");
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(vector.read(), Floats{2});
}

TEST(Failure, ReachesAWaitForTheDeviceOrAnEvent) {
  const Session session;
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, throw_boom, nullptr));
  EXPECT_REFUSED(aclrtSynchronizeDevice(), kTaskFailed, "boom");
  aclrtEvent event = new_event();
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, throw_boom, nullptr));
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  EXPECT_REFUSED(aclrtSynchronizeEvent(event), kTaskFailed, "boom");
}

TEST(Failure, ModeCanBeSetOnce) {
  const Session session;
  EXPECT_REFUSED(aclrtSetStreamFailureMode(session.stream, 2), kBadArgument, "mode is 2");
  EXPECT_OK(aclrtSetStreamFailureMode(session.stream, ACL_CONTINUE_ON_FAILURE));
  EXPECT_REFUSED(aclrtSetStreamFailureMode(session.stream, ACL_STOP_ON_FAILURE), kBadUse, "once");
  EXPECT_OK(aclrtSetStreamFailureMode(nullptr, ACL_STOP_ON_FAILURE));
}

TEST(Failure, CanStopTheWholeContextUntilAReset) {
  const Session session;
  const DeviceVector vector({1});
  ASSERT_OK(aclrtSetStreamFailureMode(session.stream, ACL_STOP_ON_FAILURE));
  Gate failing(session.stream);
  Gate bystander(nullptr);
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, throw_boom, nullptr));
  ASSERT_OK(vector.add(vector, session.stream));
  ASSERT_OK(vector.add(vector, nullptr));
  failing.open();
  EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), kTaskFailed, "boom");
  bystander.open();
  EXPECT_REFUSED(aclrtSynchronizeStream(nullptr), kTaskFailed, "ACL_STOP_ON_FAILURE", "boom");
  EXPECT_REFUSED(vector.add(vector, nullptr), kTaskFailed, "ACL_STOP_ON_FAILURE");
  EXPECT_EQ(vector.read(), Floats{1});

  aclrtContext unaffected = nullptr;
  ASSERT_OK(aclrtCreateContext(&unaffected, 0));
  EXPECT_OK(vector.add(vector, nullptr));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));

  ASSERT_OK(aclrtResetDevice(0));
  ASSERT_OK(aclrtSetDevice(0));
  EXPECT_OK(vector.add(vector, session.stream));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(vector.read(), Floats{4});
}

TEST(Failure, GoesToTheExceptionCallback) {
  static std::vector<uint32_t> fields;
  fields.clear();
  const Session session(Variables{{"FOOTHILL_DEVICE_COUNT", "2"}});
  ASSERT_OK(aclrtSetDevice(1));
  aclrtStream stream = new_stream();
  ASSERT_OK(aclrtSetExceptionInfoCallback([](aclrtExceptionInfo* info) {
    fields.insert(fields.end(),
                  {aclrtGetTaskIdFromExceptionInfo(info), aclrtGetStreamIdFromExceptionInfo(info),
                   aclrtGetThreadIdFromExceptionInfo(info), aclrtGetDeviceIdFromExceptionInfo(info),
                   aclrtGetErrorCodeFromExceptionInfo(info)});
    throw 1;  // Must not hide the task's own failure.
  }));
  EXPECT_OK(aclrtLaunchHostFunc(stream, [](void*) {}, nullptr));
  EXPECT_OK(aclrtLaunchHostFunc(stream, throw_boom, nullptr));
  EXPECT_REFUSED(aclrtSynchronizeStream(stream), kTaskFailed, "boom");

  ASSERT_OK(aclrtSetExceptionInfoCallback(nullptr));
  EXPECT_OK(aclrtLaunchHostFunc(stream, throw_boom, nullptr));
  EXPECT_REFUSED(aclrtSynchronizeStream(stream), kTaskFailed);
  EXPECT_EQ(fields, (std::vector<uint32_t>{2, static_cast<uint32_t>(id_of(stream)),
                                           static_cast<uint32_t>(gettid()), 1, kTaskFailed}));
  EXPECT_EQ(aclrtGetErrorCodeFromExceptionInfo(nullptr), UINT32_MAX);
}

}  // namespace
}  // namespace foothill::test
