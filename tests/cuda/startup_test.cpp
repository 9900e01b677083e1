// What is missing is named, and nothing falls back to the CPU.
#include <dlfcn.h>

#include "cuda/emulation.h"

namespace foothill::test {
namespace {

constexpr int kNoDevice = ACL_ERROR_RT_NO_DEVICE;
constexpr int kUnsupported = ACL_ERROR_RT_FEATURE_NOT_SUPPORT;

void expect_start_refused(const Variables& settings, int status,
                          std::initializer_list<std::string_view> words) {
  const Environment environment(settings);
  EXPECT_TRUE(refused(aclInit(nullptr), status, words));
  // ggml ignores what aclInit returns.
  EXPECT_TRUE(refused(aclrtSetDevice(0), status, words));
  void* memory = nullptr;
  EXPECT_REFUSED(aclrtMalloc(&memory, 1, ACL_MEM_MALLOC_HUGE_FIRST), kNoContext);
}

void expect_addition_works(aclrtStream stream) {
  const DeviceVector vector({1, 2});
  ASSERT_OK(vector.add(vector, stream));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(vector.read(), (Floats{2, 4}));
}

TEST(Startup, WithoutADriver) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "This machine has a driver.";
  expect_start_refused({{"FOOTHILL_DEVICE", " CUDA\r\n"}}, kNoDevice,
                       {"FOOTHILL_DEVICE is cuda", "driver is missing", "libcuda.so.1"});
  const Session on_cpu;
  expect_addition_works(on_cpu.stream);
}

TEST(Startup, TheCpuBackEndLeavesTheDriverAlone) {
  const Session session;
  expect_addition_works(session.stream);
  EXPECT_EQ(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST(Startup, WithoutAGpu) {
  expect_start_refused(on_stand_in({{"STAND_IN_GPUS", "0"}}), kNoDevice, {"finds no GPU"});
}

TEST(Startup, WithAnOldDriver) {
  expect_start_refused(on_stand_in({{"STAND_IN_DRIVER_VERSION", "11080"}}), kUnsupported,
                       {"CUDA 11.8", "12 or later"});
}

TEST(Startup, WithoutNvrtc) {
  const TemporaryFolder empty;
  expect_start_refused(on_stand_in({{"FOOTHILL_NVRTC", empty.path}}), kUnsupported,
                       {"NVRTC is missing", "libnvrtc.so.13", empty.path.string()});
  expect_start_refused(on_stand_in({{"FOOTHILL_NVRTC", empty.path / "nothing.so"}}), kUnsupported,
                       {"NVRTC is missing", "nothing.so"});
  expect_start_refused(on_stand_in({{"FOOTHILL_NVRTC", STAND_IN_FOLDER "/libcuda.so.1"}}),
                       kUnsupported, {"lacks nvrtcVersion"});
  const Session mended(
      on_stand_in({{"FOOTHILL_NVRTC", " " STAND_IN_FOLDER "/libnvrtc.so.13\r\n"}}));
  expect_addition_works(mended.stream);
}

TEST(Startup, WithAnNvrtcThatIsNewerThanTheDriver) {
  expect_start_refused(on_stand_in({{"STAND_IN_DRIVER_VERSION", "12040"},
                                    {"FOOTHILL_NVRTC", STAND_IN_FOLDER "/libnvrtc.so.13"}}),
                       kUnsupported, {"NVRTC 13.0", "from 12 to 12"});
}

TEST(Startup, WithAGpuThatIsTooOldForNvrtc) {
  const Environment environment(on_stand_in({{"STAND_IN_ARCH", "61"}}));
  EXPECT_REFUSED(aclrtSetDevice(0), kUnsupported, "sm_61", "too old", "FOOTHILL_NVRTC");
}

TEST(Startup, AGpuThatIsNewerThanNvrtcGetsPtx) {
  const Session session(on_stand_in({{"STAND_IN_ARCH", "130"}}));
  expect_addition_works(session.stream);
  EXPECT_EQ(STAND_IN(stand_in_counters)().launches, 1);
}

TEST(Startup, EachGpuIsADevice) {
  const Session session(on_stand_in({{"STAND_IN_GPUS", "3"}, {"STAND_IN_MEMORY", "64"}}));
  uint32_t count = 0;
  ASSERT_OK(aclrtGetDeviceCount(&count));
  ASSERT_EQ(count, 3U);
  for (int device = 0; device < 3; ++device) {
    ASSERT_OK(aclrtSetDevice(device));
    EXPECT_EQ(free_device_memory(), 64U << 20);
    EXPECT_NE(device_memory(60 << 20), nullptr);
    expect_addition_works(nullptr);
  }
}

TEST(Startup, MoreDevicesThanGpusShareThem) {
  const Session session(on_stand_in({{"STAND_IN_GPUS", "2"},
                                     {"STAND_IN_MEMORY", "64"},
                                     {"FOOTHILL_DEVICE_COUNT", "3"},
                                     {"ASCEND_RT_VISIBLE_DEVICES", "1,2"}}));
  EXPECT_EQ(free_device_memory(), 64U << 20);
  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_EQ(free_device_memory(), 32U << 20);
}

}  // namespace
}  // namespace foothill::test
