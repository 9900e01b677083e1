// Our declarations of NVIDIA's interfaces, against NVIDIA's headers.
#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <array>
#include <bit>

#include "backend/cuda/nvidia_api.h"

namespace foothill::cuda {
namespace {

// A type as we spell it: an int for an enum, and our own struct.
template <class T>
struct Ours {
  static_assert(!std::is_enum_v<T> || sizeof(T) == sizeof(int));
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <>
struct Ours<const CUDA_MEMCPY2D*> {
  using Type = const PitchedCopy*;
};
template <class Value, class... Parameters>
struct Ours<Value (*)(Parameters...)> {
  using Type = typename Ours<Value>::Type (*)(typename Ours<Parameters>::Type...);
};

template <class Member, class Theirs>
constexpr bool kSameSignature = std::is_same_v<Member, typename Ours<Theirs>::Type>;

TEST(Declarations, OfCallsMatch){
#define FOOTHILL_CHECK_DRIVER(name, symbol, ...) \
  EXPECT_TRUE((kSameSignature<decltype(DriverCalls::name), decltype(&(symbol))>)) << #symbol;
#define FOOTHILL_CHECK_NVRTC(name, symbol, ...) \
  EXPECT_TRUE((kSameSignature<decltype(NvrtcCalls::name), decltype(&(symbol))>)) << #symbol;
    FOOTHILL_DRIVER_CALLS(FOOTHILL_CHECK_DRIVER) FOOTHILL_NVRTC_CALLS(FOOTHILL_CHECK_NVRTC)
        FOOTHILL_CHECK_NVRTC(get_error_string, nvrtcGetErrorString)}

// A name that the header maps to another symbol stands for an older version of the call.
TEST(Declarations, OfSymbolsAreTheCurrentVersions) {
  std::vector<std::string> outdated;
#define FOOTHILL_TEXT(expanded) #expanded
#define FOOTHILL_CHECK_SYMBOL(name, symbol, ...) \
  if (std::string_view(#symbol) != FOOTHILL_TEXT(symbol)) outdated.emplace_back(#symbol);
  FOOTHILL_DRIVER_CALLS(FOOTHILL_CHECK_SYMBOL)
  // Its successor has the same signature, and drivers before CUDA 12.8 lack it.
  EXPECT_EQ(outdated, std::vector<std::string>{"cuEventElapsedTime"});
}

TEST(Declarations, OfConstantsAndStructsMatch) {
#define FOOTHILL_CHECK_CONSTANT(name, theirs, value) EXPECT_EQ(name, static_cast<int>(theirs));
  FOOTHILL_CUDA_CONSTANTS(FOOTHILL_CHECK_CONSTANT)
  EXPECT_EQ(kSuccess, NVRTC_SUCCESS);

  const std::array<char, 2> host{};
  const auto theirs = std::bit_cast<CUDA_MEMCPY2D>(PitchedCopy{
      {1, 2, 3, host.data(), 4, nullptr, 5}, {6, 7, 2, &host[1], 8, nullptr, 9}, 10, 11});
  EXPECT_EQ(std::tuple(theirs.srcXInBytes, theirs.srcY, theirs.srcMemoryType, theirs.srcHost,
                       theirs.srcDevice, theirs.srcPitch),
            std::tuple(1U, 2U, CU_MEMORYTYPE_ARRAY, static_cast<const void*>(host.data()), 4U, 5U));
  EXPECT_EQ(std::tuple(theirs.dstXInBytes, theirs.dstY, theirs.dstMemoryType, theirs.dstHost,
                       theirs.dstDevice, theirs.dstPitch),
            std::tuple(6U, 7U, CU_MEMORYTYPE_DEVICE, static_cast<const void*>(&host[1]), 8U, 9U));
  EXPECT_EQ(std::tuple(theirs.WidthInBytes, theirs.Height), std::tuple(10U, 11U));
}

}  // namespace
}  // namespace foothill::cuda
