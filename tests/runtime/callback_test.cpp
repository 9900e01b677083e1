#include <pthread.h>

#include "runtime/helpers.h"

namespace foothill::test {
namespace {

constexpr int32_t kLongEnough = 60000;

// These calls wait for a stream.
void expect_waits_refused(void* stream) {
  char pageable = 0;
  EXPECT_REFUSED(aclrtSynchronizeStream(stream), kBadUse, "callback may not wait");
  EXPECT_REFUSED(aclrtSynchronizeDevice(), kBadUse);
  EXPECT_REFUSED(aclrtDestroyStream(stream), kBadUse);
  EXPECT_REFUSED(aclrtMemsetAsync(&pageable, 1, 0, 1, stream), kBadUse);
  EXPECT_REFUSED(aclrtResetDevice(0), kBadUse);
  EXPECT_REFUSED(aclrtResetDeviceForce(0), kBadUse);
  EXPECT_REFUSED(aclFinalize(), kBadUse);
}

TEST(HostFunction, RunsInStreamOrderOnAnotherThread) {
  const Session session;
  struct Probe {
    DeviceVector vector{{1}};
    Floats seen;
    std::thread::id caller = std::this_thread::get_id();
  } probe;
  const aclrtHostFunc look = [](void* argument) {
    Probe& state = *static_cast<Probe*>(argument);
    EXPECT_NE(std::this_thread::get_id(), state.caller);
    state.seen.push_back(state.vector.read()[0]);
  };
  for (int step = 0; step < 3; ++step) {
    ASSERT_OK(probe.vector.add(probe.vector, session.stream));
    ASSERT_OK(aclrtLaunchHostFunc(session.stream, look, &probe));
  }
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(probe.seen, (Floats{2, 4, 8}));
  EXPECT_REFUSED(aclrtLaunchHostFunc(session.stream, nullptr, nullptr), kBadArgument, "fn");
}

TEST(HostFunction, IsRefusedAWaitInsteadOfHanging) {
  const Session session;
  Gate gate(session.stream);
  ASSERT_OK(aclrtLaunchHostFunc(session.stream, expect_waits_refused, session.stream));
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
}

TEST(Callback, ThatBlocksHoldsItsStreamUntilTheSubscriberRunsIt) {
  const Session session;
  std::atomic<int> calls = 0;
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), session.stream));
  ASSERT_OK(aclrtLaunchCallback(count_call, &calls, ACL_CALLBACK_BLOCK, session.stream));
  ASSERT_OK(aclrtLaunchCallback(expect_waits_refused, session.stream, ACL_CALLBACK_BLOCK,
                                session.stream));
  linger();
  EXPECT_FALSE(is_idle(session.stream));
  EXPECT_EQ(calls, 0);
  EXPECT_OK(aclrtProcessReport(-1));
  EXPECT_EQ(calls, 1);
  EXPECT_OK(aclrtProcessReport(kLongEnough));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
}

TEST(Callback, ThatDoesNotBlockWaitsItsTurnAndOutlivesItsStream) {
  const Session session;
  std::atomic<int> calls = 0;
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), session.stream));
  Gate gate(session.stream);
  ASSERT_OK(aclrtLaunchCallback(count_call, &calls, ACL_CALLBACK_NO_BLOCK, session.stream));
  EXPECT_EQ(aclrtProcessReport(5), ACL_ERROR_RT_REPORT_TIMEOUT);
  EXPECT_EQ(recent_message(), "");
  gate.open();
  EXPECT_OK(aclrtDestroyStream(session.stream));
  EXPECT_EQ(calls, 0);
  EXPECT_OK(aclrtProcessReport(kLongEnough));
  EXPECT_EQ(calls, 1);
  EXPECT_REFUSED(aclrtProcessReport(1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
}

TEST(Callback, ALoopThatStartsEarlyServesSeveralStreams) {
  const Session session;
  std::atomic<int> calls = 0;
  std::jthread loop([](const std::stop_token& stop) {
    while (!stop.stop_requested()) aclrtProcessReport(5);
  });
  linger();
  for (aclrtStream stream : {session.stream, aclrtStream{}}) {
    ASSERT_OK(aclrtSubscribeReport(loop.native_handle(), stream));
    for (int i = 0; i < 50; ++i)
      ASSERT_OK(aclrtLaunchCallback(count_call, &calls, ACL_CALLBACK_BLOCK, stream));
  }
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(calls, 100);
}

TEST(Callback, UnsubscribingWakesAThreadThatWaitsWithoutLimit) {
  const Session session;
  std::atomic<bool> subscribed = false;
  std::jthread loop([&] {
    ASSERT_TRUE(eventually([&] { return subscribed.load(); }));
    EXPECT_REFUSED(aclrtProcessReport(-1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
  });
  EXPECT_OK(aclrtSubscribeReport(loop.native_handle(), session.stream));
  subscribed = true;
  linger();
  EXPECT_OK(aclrtUnSubscribeReport(loop.native_handle(), session.stream));
}

TEST(Callback, UnsubscribingFailsOneThatBlocks) {
  const Session session;
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), session.stream));
  ASSERT_OK(aclrtLaunchCallback(throw_boom, nullptr, ACL_CALLBACK_BLOCK, session.stream));
  ASSERT_OK(aclrtUnSubscribeReport(pthread_self(), session.stream));
  EXPECT_REFUSED(aclrtSynchronizeStream(session.stream), ACL_ERROR_RT_STREAM_NO_CB_REG);
}

TEST(Callback, DroppedByAForcedDestructionDoesNotStopTheContext) {
  const Session session;
  aclrtEvent event = new_event();
  ASSERT_OK(aclrtSetStreamFailureMode(session.stream, ACL_STOP_ON_FAILURE));
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), session.stream));
  ASSERT_OK(aclrtLaunchCallback(throw_boom, nullptr, ACL_CALLBACK_BLOCK, session.stream));
  ASSERT_OK(aclrtRecordEvent(event, session.stream));
  linger();
  ASSERT_OK(aclrtDestroyStreamForce(session.stream));
  EXPECT_OK(aclrtSynchronizeEvent(event));
  EXPECT_OK(aclrtSynchronizeDevice());
}

TEST(Callback, ThatThrowsFailsTheSubscriberAndFreesTheStream) {
  const Session session;
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), session.stream));
  ASSERT_OK(aclrtLaunchCallback(throw_boom, nullptr, ACL_CALLBACK_BLOCK, session.stream));
  EXPECT_REFUSED(aclrtProcessReport(kLongEnough), kTaskFailed, "boom");
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
}

TEST(Callback, EachMisuseHasItsStatus) {
  const Session session(Variables{{"FOOTHILL_DEVICE_COUNT", "2"}});
  const uint64_t self = pthread_self();
  constexpr int kSubscription = ACL_ERROR_RT_STREAM_SUBSCRIBE;
  EXPECT_REFUSED(aclrtLaunchCallback(throw_boom, nullptr, ACL_CALLBACK_BLOCK, nullptr),
                 ACL_ERROR_RT_STREAM_NO_CB_REG, "aclrtSubscribeReport");
  EXPECT_REFUSED(aclrtUnSubscribeReport(self, nullptr), kSubscription);
  EXPECT_REFUSED(aclrtProcessReport(1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
  ASSERT_OK(aclrtSubscribeReport(self, nullptr));
  EXPECT_REFUSED(aclrtSubscribeReport(self, nullptr), kSubscription);
  EXPECT_REFUSED(aclrtUnSubscribeReport(self + 1, nullptr), kSubscription);
  EXPECT_REFUSED(aclrtProcessReport(0), kBadArgument, "timeout");
  EXPECT_REFUSED(aclrtProcessReport(-2), kBadArgument, "timeout");
  EXPECT_REFUSED(aclrtLaunchCallback(nullptr, nullptr, ACL_CALLBACK_BLOCK, nullptr), kBadArgument);
  EXPECT_REFUSED(aclrtLaunchCallback(throw_boom, nullptr, aclrtCallbackBlockType(2), nullptr),
                 kBadArgument, "blockType");
  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_REFUSED(aclrtSubscribeReport(self, nullptr), ACL_ERROR_RT_THREAD_SUBSCRIBE, "device 0");
}

TEST(Callback, AtMost1024ThreadsSubscribe) {
  const Session session;
  for (uint64_t thread = 1; thread <= 1024; ++thread)
    ASSERT_OK(aclrtSubscribeReport(thread, new_stream()));
  EXPECT_REFUSED(aclrtSubscribeReport(1025, session.stream), ACL_ERROR_RT_OVER_LIMIT, "1024");
  EXPECT_OK(aclrtSubscribeReport(1, session.stream));
}

}  // namespace
}  // namespace foothill::test
