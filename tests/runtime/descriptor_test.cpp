#include "runtime/helpers.h"

namespace foothill::test {
namespace {

using Dims = std::vector<int64_t>;

aclTensor* create(const Dims& shape, const Dims& strides = {}, int64_t offset = 0) {
  return aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT,
                         strides.empty() ? nullptr : strides.data(), offset, ACL_FORMAT_ND, nullptr,
                         0, nullptr);
}

Dims dims_of(const aclTensor* tensor, decltype(&aclGetViewShape) getter) {
  int64_t* values = nullptr;
  uint64_t count = 0;
  EXPECT_OK(getter(tensor, &values, &count));
  Dims dims(values, values + count);
  delete[] values;
  return dims;
}

// A constructor has no status of its own, so the thread's last error stands in.
int failure_of(const void* created) {
  return created == nullptr ? aclrtGetLastError(ACL_RT_THREAD_LEVEL) : 0;
}

TEST(Tensor, KeepsACopyOfItsArguments) {
  int64_t dims[] = {2, 3, 1, 2, 11};
  char data = 0;
  aclTensor* tensor =
      aclCreateTensor(dims, 2, ACL_BF16, dims + 2, 5, ACL_FORMAT_NCHW, dims + 4, 1, &data);
  for (int64_t& value : dims) value = -1;
  EXPECT_EQ(dims_of(tensor, aclGetViewShape), (Dims{2, 3}));
  EXPECT_EQ(dims_of(tensor, aclGetViewStrides), (Dims{1, 2}));
  EXPECT_EQ(dims_of(tensor, aclGetStorageShape), Dims{11});
  int64_t offset = 0;
  aclDataType type{};
  aclFormat format = ACL_FORMAT_UNDEFINED;
  void* address = nullptr;
  EXPECT_OK(aclGetViewOffset(tensor, &offset));
  EXPECT_OK(aclGetDataType(tensor, &type));
  EXPECT_OK(aclGetFormat(tensor, &format));
  EXPECT_OK(aclGetRawTensorAddr(tensor, &address));
  EXPECT_EQ(offset, 5);
  EXPECT_EQ(type, ACL_BF16);
  EXPECT_EQ(format, ACL_FORMAT_NCHW);
  EXPECT_EQ(address, &data);
  EXPECT_OK(aclSetRawTensorAddr(tensor, dims));
  EXPECT_OK(aclGetRawTensorAddr(tensor, &address));
  EXPECT_EQ(address, dims);
  EXPECT_OK(aclDestroyTensor(tensor));
}

TEST(Tensor, NullStridesMeanRowMajorAtAnyRank) {
  const std::map<Dims, Dims> strides_of{
      {{}, {}}, {{2, 3, 4}, {12, 4, 1}}, {{2, 0, 4}, {4, 4, 1}}, {Dims(64, 1), Dims(64, 1)}};
  for (const auto& [shape, strides] : strides_of) {
    aclTensor* tensor = create(shape);
    EXPECT_EQ(dims_of(tensor, aclGetViewShape), shape);
    EXPECT_EQ(dims_of(tensor, aclGetViewStrides), strides);
    EXPECT_OK(aclDestroyTensor(tensor));
  }
}

TEST(Tensor, RefusesWhatNoViewCanBe) {
  EXPECT_REFUSED(failure_of(create({2, -3})), kInvalid, "viewDims", "[2, -3]");
  EXPECT_REFUSED(failure_of(create({2}, {-1})), kInvalid, "stride");
  EXPECT_REFUSED(failure_of(create({2}, {1}, -1)), kInvalid, "offset");
  EXPECT_REFUSED(failure_of(create(Dims(65, 1))), kInvalid, "64");
  EXPECT_REFUSED(failure_of(aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND,
                                            nullptr, 0, nullptr)),
                 kNull, "viewDims");
}

TEST(Tensor, TakesAnUnusedStrideOrAnOverflowingSize) {
  for (aclTensor* tensor : {create({1, 2}, {-7, 1}), create({INT64_MAX, INT64_MAX, 2})}) {
    EXPECT_NE(tensor, nullptr) << recent_message();
    EXPECT_OK(aclDestroyTensor(tensor));
  }
}

TEST(Tensor, InitOverwritesItOrLeavesItAlone) {
  aclTensor* tensor = create({2, 3});
  const int64_t extent = 7;
  EXPECT_REFUSED(
      aclInitTensor(tensor, &extent, 1, ACL_INT8, nullptr, -1, ACL_FORMAT_ND, &extent, 1, nullptr),
      kInvalid, "offset");
  EXPECT_EQ(dims_of(tensor, aclGetViewShape), (Dims{2, 3}));
  EXPECT_OK(
      aclInitTensor(tensor, &extent, 1, ACL_INT8, nullptr, 0, ACL_FORMAT_ND, &extent, 1, nullptr));
  EXPECT_EQ(dims_of(tensor, aclGetViewShape), Dims{7});
  EXPECT_EQ(dims_of(tensor, aclGetStorageShape), Dims{7});
  EXPECT_OK(aclDestroyTensor(tensor));
}

TEST(Tensor, GettersRefuseNullAndStaleArguments) {
  aclTensor* stale = create({1});
  ASSERT_OK(aclDestroyTensor(stale));
  aclTensor* live = create({1});
  int64_t* dims = nullptr;
  uint64_t count = 0;
  int64_t offset = 0;
  for (const auto getter : {aclGetViewShape, aclGetViewStrides, aclGetStorageShape}) {
    EXPECT_REFUSED(getter(nullptr, &dims, &count), kNull);
    EXPECT_REFUSED(getter(live, nullptr, &count), kNull);
    EXPECT_REFUSED(getter(live, &dims, nullptr), kNull);
    EXPECT_REFUSED(getter(stale, &dims, &count), kInvalid, "not a live aclTensor");
  }
  EXPECT_EQ(dims, nullptr);
  EXPECT_REFUSED(aclGetViewOffset(nullptr, &offset), kNull);
  EXPECT_REFUSED(aclGetViewOffset(live, nullptr), kNull);
  EXPECT_REFUSED(aclGetDataType(live, nullptr), kNull);
  EXPECT_REFUSED(aclGetFormat(live, nullptr), kNull);
  EXPECT_REFUSED(aclGetRawTensorAddr(live, nullptr), kNull);
  EXPECT_REFUSED(aclSetRawTensorAddr(nullptr, &offset), kNull);
  EXPECT_REFUSED(aclDestroyTensor(stale), kInvalid);
  EXPECT_REFUSED(aclDestroyScalar(reinterpret_cast<aclScalar*>(live)), kInvalid, "aclScalar");
  EXPECT_OK(aclDestroyTensor(live));
}

TEST(Scalar, ReadsExactlyOneValueOfItsType) {
  for (const aclDataType type : {ACL_BOOL, ACL_FLOAT16, ACL_INT32, ACL_DOUBLE, ACL_COMPLEX128}) {
    std::vector<char> value(aclDataTypeSize(type));  // On the heap, for the sanitizer.
    aclScalar* scalar = aclCreateScalar(value.data(), type);
    ASSERT_NE(scalar, nullptr) << recent_message();
    EXPECT_OK(aclDestroyScalar(scalar));
    EXPECT_REFUSED(aclDestroyScalar(scalar), kInvalid);
  }
  char value = 0;
  EXPECT_REFUSED(failure_of(aclCreateScalar(nullptr, ACL_FLOAT)), kNull, "value");
  for (const aclDataType type : {ACL_DT_UNDEFINED, ACL_STRING, ACL_INT4}) {
    EXPECT_REFUSED(failure_of(aclCreateScalar(&value, type)), kInvalid, "dataType");
  }
}

void check_array(auto make, auto get_size, auto destroy, const auto* three_values) {
  for (const uint64_t length : {0, 3}) {
    const auto* array = make(length == 0 ? nullptr : three_values, length);
    uint64_t size = 99;
    EXPECT_OK(get_size(array, &size));
    EXPECT_EQ(size, length);
    EXPECT_REFUSED(get_size(array, nullptr), kNull);
    EXPECT_REFUSED(get_size(nullptr, &size), kNull);
    EXPECT_OK(destroy(array));
    EXPECT_REFUSED(destroy(array), kInvalid);
  }
  EXPECT_OK(destroy(nullptr));
  EXPECT_REFUSED(failure_of(make(nullptr, 3)), kNull);
  EXPECT_REFUSED(failure_of(make(three_values, UINT64_MAX)), kInvalid);
}

TEST(Array, OfEveryKindKnowsItsSizeAndRefusesBadInput) {
  const int64_t integers[3] = {};
  const float floats[3] = {};
  const bool bools[3] = {};
  const aclTensor* const tensors[3] = {};
  const aclScalar* const scalars[3] = {};
  check_array(aclCreateIntArray, aclGetIntArraySize, aclDestroyIntArray, integers);
  check_array(aclCreateFloatArray, aclGetFloatArraySize, aclDestroyFloatArray, floats);
  check_array(aclCreateBoolArray, aclGetBoolArraySize, aclDestroyBoolArray, bools);
  check_array(aclCreateTensorList, aclGetTensorListSize, aclDestroyTensorList, tensors);
  check_array(aclCreateScalarList, aclGetScalarListSize, aclDestroyScalarList, scalars);
  EXPECT_OK(aclDestroyTensor(nullptr));
  EXPECT_OK(aclDestroyScalar(nullptr));
}

TEST(List, DestroysItsMembersOnce) {
  aclTensor* twice = create({1});
  aclTensor* early = create({1});
  const aclTensor* const members[] = {twice, nullptr, twice, early};
  aclTensorList* tensors = aclCreateTensorList(members, 4);
  EXPECT_OK(aclDestroyTensor(early));
  aclTensor* successor = create({1});
  EXPECT_OK(aclDestroyTensorList(tensors));
  EXPECT_REFUSED(aclDestroyTensor(twice), kInvalid);
  EXPECT_OK(aclDestroyTensor(successor));
  EXPECT_REFUSED(failure_of(aclCreateTensorList(members, 4)), kInvalid, "member");

  float value = 1;
  const aclScalar* scalar = aclCreateScalar(&value, ACL_FLOAT);
  EXPECT_OK(aclDestroyScalarList(aclCreateScalarList(&scalar, 1)));
  EXPECT_REFUSED(aclDestroyScalar(scalar), kInvalid);
}

}  // namespace
}  // namespace foothill::test
