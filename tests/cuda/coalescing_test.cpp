// How many 32-byte sectors the warps' accesses touch, against the bytes that they ask for.
#include "cuda/emulation.h"

namespace foothill::test {
namespace {

constexpr int64_t kSide = 256;

Strided matrix(aclDataType type) { return {type, {kSide, kSide}, {kSide, 1}}; }
Strided transposed(aclDataType type) { return {type, {kSide, kSide}, {1, kSide}}; }

StandInTraffic traffic_of_sub(const Strided& out, const Strided& self, const Strided& other) {
  const auto tensor = [](const Strided& view) { return describe(view, device_memory(2 << 20)); };
  STAND_IN(stand_in_start_measuring)();
  EXPECT_OK(queue_sub(tensor(out), tensor(self), tensor(other), nullptr));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
  return STAND_IN(stand_in_stop_measuring)();
}

void expect_no_waste(const Strided& out, const Strided& self, const Strided& other) {
  const StandInTraffic traffic = traffic_of_sub(out, self, other);
  const auto bytes = [](const Strided& view) {
    return kSide * kSide * static_cast<int64_t>(aclDataTypeSize(view.type));
  };
  EXPECT_EQ(traffic.stores.sectors * 32, bytes(out));
  EXPECT_EQ(traffic.loads.sectors * 32, bytes(self) + bytes(other));
}

TEST(Coalescing, DenseAndTransposedOperandsWasteNoByte) {
  const Session session(on_stand_in());
  for (const aclDataType type : {ACL_INT8, ACL_FLOAT16, ACL_FLOAT, ACL_INT64}) {
    SCOPED_TRACE(type);
    expect_no_waste(matrix(type), matrix(type), matrix(type));
    expect_no_waste(matrix(type), matrix(type), transposed(type));
  }
  expect_no_waste(matrix(ACL_FLOAT), matrix(ACL_FLOAT16), matrix(ACL_FLOAT));
  expect_no_waste(matrix(ACL_DOUBLE), matrix(ACL_INT8), matrix(ACL_DOUBLE));
  expect_no_waste(transposed(ACL_FLOAT), matrix(ACL_FLOAT), matrix(ACL_FLOAT));
  expect_no_waste(matrix(ACL_FLOAT), matrix(ACL_FLOAT), {ACL_FLOAT, {kSide}, {1}});
}

TEST(Coalescing, TheMeasureDoesSeeWaste) {
  const Session session(on_stand_in());
  const Strided every_second{ACL_FLOAT, {kSide}, {2}};
  const StandInTraffic traffic = traffic_of_sub(every_second, every_second, every_second);
  EXPECT_EQ(traffic.stores.sectors * 32, 2 * traffic.stores.bytes);
}

}  // namespace
}  // namespace foothill::test
