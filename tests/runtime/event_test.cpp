#include "runtime/helpers.h"

namespace foothill::test {
namespace {

constexpr int kNoTime = ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID;

bool is_complete(aclrtEvent event) {
  aclrtEventRecordedStatus status{};
  EXPECT_OK(aclrtQueryEventStatus(event, &status));
  return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

aclrtEventStatus old_status(aclrtEvent event) {
  aclrtEventStatus status = ACL_EVENT_STATUS_RESERVED;
  EXPECT_OK(aclrtQueryEvent(event, &status));
  return status;
}

aclrtEventWaitStatus wait_status(aclrtEvent event) {
  aclrtEventWaitStatus status = ACL_EVENT_WAIT_STATUS_RESERVED;
  EXPECT_OK(aclrtQueryEventWaitStatus(event, &status));
  return status;
}

TEST(Event, NeverRecordedIsCompleteButHasNoTime) {
  const Session session;
  aclrtEvent event = new_event();
  EXPECT_TRUE(is_complete(event));
  EXPECT_OK(aclrtSynchronizeEvent(event));
  EXPECT_OK(aclrtStreamWaitEvent(session.stream, event));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  uint64_t time = 0;
  EXPECT_REFUSED(aclrtEventGetTimestamp(event, &time), kNoTime, "not been recorded");
}

TEST(Event, StandsForTheTasksBeforeIt) {
  const Session session;
  const DeviceVector vector({1});
  aclrtEvent event = new_event();
  Gate before(session.stream);
  ASSERT_OK(vector.add(vector, session.stream));
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  EXPECT_FALSE(is_complete(event));
  EXPECT_EQ(old_status(event), ACL_EVENT_STATUS_NOT_READY);
  float elapsed = 0;
  EXPECT_REFUSED(aclrtEventElapsedTime(&elapsed, event, event), kNoTime, "Synchronise");
  EXPECT_REFUSED(aclrtSynchronizeEventWithTimeout(event, 2), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
  EXPECT_REFUSED(aclrtSynchronizeEventWithTimeout(event, -2), kBadArgument);
  EXPECT_TRUE(before.blocks([&] { EXPECT_OK(aclrtSynchronizeEvent(event)); }));
  EXPECT_EQ(vector.read(), Floats{2});

  const Gate after(session.stream);
  EXPECT_OK(aclrtSynchronizeEventWithTimeout(event, 1));
  EXPECT_TRUE(is_complete(event));
  EXPECT_EQ(old_status(event), ACL_EVENT_STATUS_COMPLETE);
}

TEST(Event, OrdersOneStreamAfterAnother) {
  const Session session;
  const DeviceVector value({1});
  const DeviceVector one({1});
  aclrtEvent event = new_event();
  aclrtStream waiting = new_stream();
  Gate gate(session.stream);
  ASSERT_OK(value.add(one, session.stream));
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  ASSERT_OK(aclrtStreamWaitEvent(waiting, event));
  ASSERT_OK(value.add(value, waiting));
  EXPECT_EQ(wait_status(event), ACL_EVENT_WAIT_STATUS_NOT_READY);
  EXPECT_TRUE(gate.blocks([&] { EXPECT_OK(aclrtSynchronizeStream(waiting)); }));
  EXPECT_EQ(wait_status(event), ACL_EVENT_WAIT_STATUS_COMPLETE);
  EXPECT_EQ(value.read(), Floats{4});
}

TEST(Event, AWaitBindsToTheRecordBeforeIt) {
  const Session session;
  aclrtEvent event = nullptr;
  ASSERT_OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  aclrtStream waiting = new_stream();
  Gate first(session.stream);
  const Gate second(nullptr);
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  ASSERT_OK(aclrtStreamWaitEvent(waiting, event));
  ASSERT_OK(aclrtRecordEvent(event, nullptr));
  EXPECT_TRUE(first.blocks([&] { EXPECT_OK(aclrtSynchronizeStream(waiting)); }));
  EXPECT_FALSE(is_complete(event));
}

TEST(Event, AWaitOutlivesTheEventAndCrossesDevices) {
  const Session session(Variables{{"FOOTHILL_DEVICE_COUNT", "2"}});
  aclrtEvent event = new_event();
  Gate gate(session.stream);
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  ASSERT_OK(aclrtSetDevice(1));
  ASSERT_OK(aclrtStreamWaitEvent(nullptr, event));
  ASSERT_OK(aclrtDestroyEvent(event));
  EXPECT_TRUE(gate.blocks([] { EXPECT_OK(aclrtSynchronizeStream(nullptr)); }));
}

TEST(Event, ResetHappensInStreamOrderAndSparesALaterRecord) {
  const Session session;
  aclrtEvent event = new_event();
  uint64_t time = 0;
  for (const bool record_again : {false, true}) {
    ASSERT_OK(aclrtRecordEvent(event, nullptr));
    ASSERT_OK(aclrtSynchronizeEvent(event));
    Gate gate(session.stream);
    ASSERT_OK(aclrtResetEvent(event, session.stream));
    EXPECT_OK(aclrtEventGetTimestamp(event, &time));
    if (record_again) {
      ASSERT_OK(aclrtRecordEvent(event, nullptr));
    }
    gate.open();
    ASSERT_OK(aclrtSynchronizeDevice());
    EXPECT_EQ(aclrtEventGetTimestamp(event, &time), record_again ? 0 : kNoTime);
    recent_message();
  }
}

TEST(Event, MeasuresTimeOnTheStreamAndOnTheHost) {
  const Session session;
  aclrtEvent start = new_event();
  aclrtEvent end = new_event();
  const aclrtHostFunc sleep = [](void*) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  };
  for (const bool on_stream : {false, true}) {
    ASSERT_OK(aclrtRecordEvent(start, session.stream));
    // A GPU takes a moment to reach the event, even on an idle stream.
    if (on_gpu()) {
      ASSERT_OK(aclrtSynchronizeEvent(start));
    }
    if (on_stream) {
      ASSERT_OK(aclrtLaunchHostFunc(session.stream, sleep, nullptr));
    } else {
      sleep(nullptr);
    }
    ASSERT_OK(aclrtRecordEvent(end, session.stream));
    ASSERT_OK(aclrtSynchronizeEvent(end));
    float elapsed = 0;
    EXPECT_OK(aclrtEventElapsedTime(&elapsed, start, end));
    EXPECT_GE(elapsed, 10);
    uint64_t began = 0;
    uint64_t ended = 0;
    EXPECT_OK(aclrtEventGetTimestamp(start, &began));
    EXPECT_OK(aclrtEventGetTimestamp(end, &ended));
    EXPECT_NEAR(static_cast<double>(ended - began) / 1000, elapsed, 0.01);
    EXPECT_REFUSED(aclrtEventElapsedTime(&elapsed, end, start),
                   ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL);
  }
}

TEST(Event, FlagsDecideWhichCallsTakeIt) {
  const Session session;
  aclrtEvent event = nullptr;
  aclrtEventWaitStatus waits{};
  aclrtEventStatus status{};
  uint64_t time = 0;
  ASSERT_OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_TIME_LINE));
  EXPECT_REFUSED(aclrtStreamWaitEvent(nullptr, event), kBadUse, "ACL_EVENT_SYNC");
  EXPECT_REFUSED(aclrtResetEvent(event, nullptr), kBadUse, "ACL_EVENT_SYNC");
  EXPECT_REFUSED(aclrtQueryEventWaitStatus(event, &waits), kBadUse, "ACL_EVENT_SYNC");

  ASSERT_OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  ASSERT_OK(aclrtRecordEvent(event, nullptr));
  ASSERT_OK(aclrtSynchronizeEvent(event));
  EXPECT_REFUSED(aclrtEventGetTimestamp(event, &time), kNoTime, "ACL_EVENT_TIME_LINE");
  EXPECT_REFUSED(aclrtResetEvent(event, nullptr), kBadUse, "aclrtCreateEventExWithFlag");
  EXPECT_REFUSED(aclrtQueryEvent(event, &status), kBadUse);
  EXPECT_REFUSED(aclrtQueryEventWaitStatus(event, &waits), kBadUse);

  for (const uint32_t flag : {0U, 0x4U, ACL_EVENT_EXTERNAL | ACL_EVENT_SYNC}) {
    EXPECT_REFUSED(aclrtCreateEventWithFlag(&event, flag), kBadArgument, "flag");
  }
  for (const uint32_t flag : {ACL_EVENT_EXTERNAL, ACL_EVENT_IPC}) {
    EXPECT_REFUSED(aclrtCreateEventExWithFlag(&event, flag), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  }
}

TEST(Event, AStaleOrNullHandleIsRecognised) {
  const Session session;
  aclrtEvent stale = new_event();
  ASSERT_OK(aclrtDestroyEvent(stale));
  aclrtEvent successor = new_event();
  for (aclrtEvent bad : {stale, session.stream, aclrtEvent{}}) {
    const int expected = bad == nullptr ? kBadArgument : kBadUse;
    aclrtEventRecordedStatus status{};
    float elapsed = 0;
    EXPECT_REFUSED(aclrtDestroyEvent(bad), expected, "event");
    EXPECT_REFUSED(aclrtRecordEvent(bad, nullptr), expected);
    EXPECT_REFUSED(aclrtStreamWaitEvent(nullptr, bad), expected);
    EXPECT_REFUSED(aclrtResetEvent(bad, nullptr), expected);
    EXPECT_REFUSED(aclrtSynchronizeEvent(bad), expected);
    EXPECT_REFUSED(aclrtQueryEventStatus(bad, &status), expected);
    EXPECT_REFUSED(aclrtEventElapsedTime(&elapsed, bad, successor), expected);
  }
  EXPECT_OK(aclrtDestroyEvent(successor));
}

TEST(Event, ADeviceHasAtMost65535) {
  const Session session;
  aclrtEvent event = nullptr;
  for (int count = 0; count < 65535; ++count) ASSERT_OK(aclrtCreateEvent(&event));
  EXPECT_REFUSED(aclrtCreateEvent(&event), ACL_ERROR_RT_NO_EVENT_RESOURCE, "65535");
  ASSERT_OK(aclrtDestroyEvent(event));
  EXPECT_OK(aclrtCreateEvent(&event));
}

}  // namespace
}  // namespace foothill::test
