#include "aclnnop/aclnn_add.h"
#include "runtime/helpers.h"

namespace foothill::test {
namespace {

constexpr int kInnerNull = ACLNN_ERR_INNER_NULLPTR;

// A repeatable out = self + other.
class RepeatableAdd {
 public:
  RepeatableAdd(const aclTensor* self, const aclTensor* other, aclTensor* out) {
    float one = 1;
    aclScalar* alpha = aclCreateScalar(&one, ACL_FLOAT);
    uint64_t workspace_size = 0;
    EXPECT_OK(aclnnAddGetWorkspaceSize(self, other, alpha, out, &workspace_size, &executor));
    EXPECT_OK(aclSetAclOpExecutorRepeatable(executor));
    EXPECT_OK(aclDestroyScalar(alpha));
  }
  ~RepeatableAdd() { EXPECT_OK(aclDestroyAclOpExecutor(executor)); }
  RepeatableAdd(const RepeatableAdd&) = delete;
  RepeatableAdd& operator=(const RepeatableAdd&) = delete;

  void run_and_wait() const {
    EXPECT_OK(aclnnAdd(nullptr, 0, executor, nullptr));
    EXPECT_OK(aclrtSynchronizeStream(nullptr));
  }

  aclOpExecutor* executor = nullptr;
};

TEST(Executor, IsSpentByPhaseTwo) {
  const Session session;
  const DeviceVector vector({1});
  aclOpExecutor* spent = vector.plan_add(vector);
  ASSERT_OK(run_inplace_add(spent, nullptr));
  aclOpExecutor* successor = vector.plan_add(vector);
  EXPECT_REFUSED(run_inplace_add(spent, nullptr), kInvalid, "aclSetAclOpExecutorRepeatable");
  EXPECT_REFUSED(aclSetAclOpExecutorRepeatable(spent), kInvalid);
  EXPECT_REFUSED(aclSetTensorAddr(spent, 0, vector.tensor, vector.data), kInvalid);
  EXPECT_REFUSED(aclDestroyAclOpExecutor(spent), kInvalid);
  EXPECT_OK(aclDestroyAclOpExecutor(successor));
  EXPECT_REFUSED(run_inplace_add(successor, nullptr), kInvalid);
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(vector.read(), Floats{2});
}

TEST(Executor, IsSpentByAPhaseTwoThatFails) {
  const Session session;
  const DeviceVector vector({1});
  ASSERT_OK(aclrtDestroyStream(session.stream));
  aclOpExecutor* executor = vector.plan_add(vector);
  EXPECT_REFUSED(run_inplace_add(executor, session.stream), kBadUse);
  EXPECT_REFUSED(run_inplace_add(executor, nullptr), kInvalid, "spent");
}

TEST(Executor, NullHasItsDocumentedStatuses) {
  const Session session;
  const DeviceVector vector({1});
  EXPECT_REFUSED(run_inplace_add(nullptr, nullptr), ACLNN_ERR_PARAM_NULLPTR, "executor");
  EXPECT_REFUSED(aclSetAclOpExecutorRepeatable(nullptr), kInnerNull);
  EXPECT_REFUSED(aclDestroyAclOpExecutor(nullptr), kInnerNull);
  const RepeatableAdd add(vector.tensor, vector.tensor, vector.tensor);
  for (const auto rebind : {aclSetInputTensorAddr, aclSetOutputTensorAddr, aclSetTensorAddr}) {
    EXPECT_REFUSED(rebind(nullptr, 0, vector.tensor, vector.data), kInnerNull, "executor");
    EXPECT_REFUSED(rebind(add.executor, 0, nullptr, vector.data), kInnerNull, "tensor");
  }
}

TEST(Executor, AFailedPhaseOneLeavesItsOutputsAlone) {
  const Session session;
  const DeviceVector vector({1});
  float one = 1;
  aclScalar* alpha = aclCreateScalar(&one, ACL_FLOAT);
  aclTensor* stale = describe_floats(vector.data, 1);
  ASSERT_OK(aclDestroyTensor(stale));
  uint64_t size = 77;
  aclOpExecutor* executor = nullptr;
  const auto plan = aclnnInplaceAddGetWorkspaceSize;
  EXPECT_REFUSED(plan(vector.tensor, stale, alpha, &size, &executor), kInvalid, "other", "live");
  EXPECT_REFUSED(plan(nullptr, vector.tensor, alpha, &size, &executor), kNull, "selfRef");
  EXPECT_REFUSED(plan(vector.tensor, vector.tensor, alpha, nullptr, &executor), kNull);
  EXPECT_REFUSED(plan(vector.tensor, vector.tensor, alpha, &size, nullptr), kNull);
  EXPECT_EQ(size, 77U);
  EXPECT_EQ(executor, nullptr);
  EXPECT_OK(aclDestroyScalar(alpha));
}

TEST(Executor, NeedsNeitherItsDescriptorsNorItsThread) {
  const Session session;
  const DeviceVector vector({1, 2});
  aclTensor* tensor = describe_floats(vector.data, 2);
  aclOpExecutor* executor = nullptr;
  on_new_thread([&] { executor = plan_inplace_add(tensor, tensor, 10); });
  ASSERT_OK(aclDestroyTensor(tensor));
  // Phase one must not have read the data that this replaces.
  ASSERT_OK(vector.add(vector, session.stream));
  ASSERT_OK(run_inplace_add(executor, session.stream));
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(vector.read(), (Floats{22, 44}));
}

TEST(Executor, QueuedRunsKeepTheirAddressesAndOutliveIt) {
  const Session session;
  const DeviceVector first({1});
  const DeviceVector second({100});
  const DeviceVector one({1});
  aclTensor* self = describe_floats(first.data, 1);
  aclOpExecutor* executor = plan_inplace_add(self, one.tensor);
  ASSERT_OK(aclSetAclOpExecutorRepeatable(executor));
  Gate gate(session.stream);
  EXPECT_OK(run_inplace_add(executor, session.stream));
  EXPECT_OK(run_inplace_add(executor, session.stream));
  // selfRef moves as an input and as the output.
  EXPECT_OK(aclSetInputTensorAddr(executor, 0, self, second.data));
  EXPECT_OK(run_inplace_add(executor, session.stream));
  EXPECT_OK(aclDestroyAclOpExecutor(executor));
  void* address = nullptr;
  EXPECT_OK(aclGetRawTensorAddr(self, &address));
  EXPECT_EQ(address, second.data);
  EXPECT_OK(aclDestroyTensor(self));
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(session.stream));
  EXPECT_EQ(first.read(), Floats{3});
  EXPECT_EQ(second.read(), Floats{101});
}

TEST(Executor, CountsInputsThenOutputs) {
  const Session session;
  const DeviceVector a({1});
  const DeviceVector b({10});
  const DeviceVector c({0});
  const DeviceVector d({0});
  aclTensor* unbound = describe_floats(nullptr, 1);
  const RepeatableAdd add(unbound, unbound, unbound);
  EXPECT_OK(aclSetInputTensorAddr(add.executor, 0, unbound, a.data));
  EXPECT_OK(aclSetInputTensorAddr(add.executor, 1, unbound, b.data));
  EXPECT_REFUSED(aclnnAdd(nullptr, 0, add.executor, nullptr), ACLNN_ERR_PARAM_NULLPTR, "out",
                 "tensorData");
  EXPECT_OK(aclSetOutputTensorAddr(add.executor, 0, unbound, c.data));
  add.run_and_wait();
  EXPECT_OK(aclSetTensorAddr(add.executor, 1, unbound, c.data));
  EXPECT_OK(aclSetTensorAddr(add.executor, 2, unbound, d.data));
  EXPECT_REFUSED(aclSetInputTensorAddr(add.executor, 2, unbound, a.data), kInvalid, "0 to 1");
  EXPECT_REFUSED(aclSetOutputTensorAddr(add.executor, 1, unbound, a.data), kInvalid, "0 to 0");
  EXPECT_REFUSED(aclSetTensorAddr(add.executor, 3, unbound, a.data), kInvalid, "0 to 2");
  EXPECT_REFUSED(aclSetTensorAddr(add.executor, 0, unbound, static_cast<char*>(b.data) + 1),
                 kInvalid, "multiple of 4");
  add.run_and_wait();
  EXPECT_EQ(c.read(), Floats{11});
  EXPECT_EQ(d.read(), Floats{12});
  EXPECT_OK(aclDestroyTensor(unbound));
}

TEST(Executor, RebindingKeepsTheOffsetAndMayCreateAnOverlap) {
  const Session session;
  constexpr int64_t kSize = 5000;
  Floats values(kSize + 1, 1);
  const DeviceVector buffer(values);
  const DeviceVector elsewhere(values);
  aclTensor* head = describe_floats(buffer.data, kSize);
  aclTensor* tail =
      aclCreateTensor(&kSize, 1, ACL_FLOAT, nullptr, 1, ACL_FORMAT_ND, &kSize, 1, elsewhere.data);
  const RepeatableAdd add(head, head, tail);
  EXPECT_OK(aclSetOutputTensorAddr(add.executor, 0, tail, buffer.data));
  add.run_and_wait();
  EXPECT_TRUE(elsewhere.read() == values);
  values.assign(kSize + 1, 2);
  values[0] = 1;
  EXPECT_TRUE(buffer.read() == values);
  EXPECT_OK(aclDestroyTensor(head));
  EXPECT_OK(aclDestroyTensor(tail));
}

TEST(Executor, ListSettersRefuseAPlainTensor) {
  const Session session;
  const DeviceVector vector({1});
  const RepeatableAdd add(vector.tensor, vector.tensor, vector.tensor);
  aclTensorList* list = aclCreateTensorList(nullptr, 0);
  for (const auto rebind :
       {aclSetDynamicInputTensorAddr, aclSetDynamicOutputTensorAddr, aclSetDynamicTensorAddr}) {
    EXPECT_REFUSED(rebind(add.executor, 0, 0, list, vector.data), kInvalid, "not a list");
    EXPECT_REFUSED(rebind(add.executor, 9, 0, list, vector.data), kInvalid, "index is 9");
    EXPECT_REFUSED(rebind(add.executor, 0, 0, nullptr, vector.data), kInnerNull);
    EXPECT_REFUSED(rebind(nullptr, 0, 0, list, vector.data), kInnerNull);
  }
  EXPECT_OK(aclDestroyTensorList(list));
}

}  // namespace
}  // namespace foothill::test
