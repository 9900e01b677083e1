#include <barrier>
#include <random>
#include <utility>

#include "runtime/helpers.h"

namespace foothill::test {
namespace {

constexpr int kThreads = 4;

// Starts body(0), body(1), ... together, each on a thread that has selected device 0.
void race(const std::function<void(int)>& body) {
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      EXPECT_OK(aclrtSetDevice(0));
      start.arrive_and_wait();
      body(index);
      EXPECT_OK(aclrtResetDevice(0));
    });
  }
}

int winners(const std::function<int()>& call) {
  std::atomic<int> count = 0;
  race([&](int /*index*/) { count += call() == ACL_SUCCESS ? 1 : 0; });
  return count;
}

TEST(Concurrency, ThreadsThatShareAStreamLoseNoTask) {
  const Session session;
  const DeviceVector sum({0});
  const DeviceVector one({1});
  aclOpExecutor* shared = sum.plan_add(one);
  ASSERT_OK(aclSetAclOpExecutorRepeatable(shared));
  race([&](int index) {
    std::mt19937 random(index);
    for (int step = 0; step < 1000; ++step) {
      ASSERT_OK(run_inplace_add(random() % 2 == 0 ? shared : sum.plan_add(one), session.stream));
      if (random() % 16 == 0) {
        ASSERT_OK(aclrtSynchronizeStream(session.stream));
      }
    }
  });
  EXPECT_OK(aclDestroyAclOpExecutor(shared));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(sum.read(), Floats{kThreads * 1000});
}

TEST(Concurrency, ExactlyOneThreadWinsARaceForAnObject) {
  const Session session;
  const DeviceVector sum({0});
  const DeviceVector one({1});
  constexpr int kRounds = 20;
  for (int round = 0; round < kRounds; ++round) {
    aclOpExecutor* executor = sum.plan_add(one);
    aclrtStream stream = new_stream();
    aclrtEvent event = new_event();
    void* memory = device_memory(8);
    aclTensor* tensor = describe_floats(memory, 2);
    EXPECT_EQ(winners([&] { return run_inplace_add(executor, stream); }), 1);
    EXPECT_EQ(winners([&] { return aclrtDestroyStream(stream); }), 1);
    EXPECT_EQ(winners([&] { return aclrtDestroyEvent(event); }), 1);
    EXPECT_EQ(winners([&] { return aclrtFree(memory); }), 1);
    EXPECT_EQ(winners([&] { return aclDestroyTensor(tensor); }), 1);
  }
  EXPECT_EQ(sum.read(), Floats{kRounds});
}

TEST(Concurrency, InitCountsEveryThread) {
  const Session session;
  EXPECT_EQ(winners([] { return aclInit(nullptr); }), 0);
  uint64_t count = 0;
  EXPECT_OK(aclFinalizeReference(&count));
  EXPECT_EQ(count, uint64_t{kThreads});
}

TEST(Concurrency, ThreadsCannotOverdrawTheDevice) {
  const Session session(Variables{{"FOOTHILL_MEMORY", "64K"}});
  std::atomic<int> blocks = 0;
  race([&](int /*index*/) {
    void* address = nullptr;
    while (aclrtMallocAlign32(&address, 64, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) ++blocks;
  });
  EXPECT_EQ(blocks, 1024);
}

TEST(Concurrency, LargeOperatorsOfSeveralStreamsShareTheCpus) {
  const Session session;
  race([](int index) {
    constexpr size_t kSize = 300000;
    aclrtStream stream = new_stream();
    const DeviceVector vector(Floats(kSize, static_cast<float>(index + 1)));
    for (int step = 0; step < 5; ++step) ASSERT_OK(vector.add(vector, stream));
    ASSERT_OK(aclrtDestroyStream(stream));
    EXPECT_TRUE(vector.read() == Floats(kSize, static_cast<float>(32 * (index + 1))));
  });
}

// Each thread follows one sum across its own streams and a shared one, ordered only by an event.
void random_walk(int seed, aclrtStream shared) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random(seed);
  std::vector<aclrtStream> streams{new_stream(), new_stream(), shared, nullptr};
  aclrtStream stream = shared;
  aclrtEvent event = new_event();
  const DeviceVector sum({0});
  const DeviceVector one({1});
  float expected = 0;
  std::atomic<int> calls = 0;
  int launched = 0;
  const auto move_to = [&](aclrtStream next) {
    EXPECT_OK(aclrtRecordEvent(event, stream));
    EXPECT_OK(aclrtStreamWaitEvent(next, event));
    stream = next;
  };
  for (int step = 0; step < 1000 && !testing::Test::HasFailure(); ++step) {
    switch (random() % 10) {
      case 0:
        EXPECT_OK(aclrtMemsetAsync(sum.data, sum.bytes, 0, sum.bytes, stream));
        expected = 0;
        break;
      case 1:
        EXPECT_OK(sum.add(DeviceVector({3}), stream));  // Freed while the task waits.
        expected += 3;
        break;
      case 2:
        EXPECT_OK(aclrtLaunchHostFunc(stream, count_call, &calls));
        ++launched;
        break;
      case 3:
        EXPECT_OK(aclrtSynchronizeStreamWithTimeout(stream, random() % 2 == 0 ? -1 : 60000));
        EXPECT_EQ(sum.read(), Floats{expected});
        EXPECT_EQ(calls, launched);
        break;
      case 4:
        move_to(streams[1]);
        EXPECT_OK(aclrtDestroyStream(std::exchange(streams[0], new_stream())));
        break;
      case 5:
      case 6:
        move_to(streams[random() % streams.size()]);
        break;
      default:
        EXPECT_OK(sum.add(one, stream));
        ++expected;
    }
  }
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(sum.read(), Floats{expected});
  EXPECT_EQ(calls, launched);
}

TEST(Concurrency, RandomWorkMatchesASerialModel) {
  const Session session(Variables{{"FOOTHILL_MEMORY", "256M"}});
  const size_t free_before = free_device_memory();
  race([&](int index) { random_walk(index, session.stream); });
  EXPECT_EQ(free_device_memory(), free_before);
}

TEST(Concurrency, AContextCanBeDestroyedUnderItsUsers) {
  const Session session;
  void* memory = device_memory(4);
  aclrtContext context = nullptr;
  ASSERT_OK(aclrtCreateContext(&context, 0));
  std::atomic<int> rounds = 0;
  race([&](int index) {
    if (index == 0) {
      EXPECT_TRUE(eventually([&] { return rounds > 100; }));
      EXPECT_OK(aclrtDestroyContext(context));
      return;
    }
    int status = aclrtSetCurrentContext(context);
    for (; status == ACL_SUCCESS; ++rounds) {
      status = aclrtMemsetAsync(memory, 4, index, 4, nullptr);
      if (status == ACL_SUCCESS) status = aclrtSynchronizeStream(nullptr);
    }
    EXPECT_TRUE(status == kNoContext || status == kBadUse) << recent_message();
  });
}

}  // namespace
}  // namespace foothill::test
