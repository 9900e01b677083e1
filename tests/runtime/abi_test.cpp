// Programs that were compiled against Ascend's headers depend on all of these.
#include <cstddef>
#include <type_traits>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"

static_assert(std::is_same_v<aclError, int>);
static_assert(std::is_same_v<aclnnStatus, aclError>);
static_assert(std::is_same_v<aclFloat16, uint16_t>);
static_assert(std::is_same_v<aclrtStream, void*>);
static_assert(std::is_same_v<aclrtEvent, void*>);
static_assert(std::is_same_v<aclrtContext, void*>);
static_assert(std::is_same_v<aclrtExceptionInfo, struct rtExceptionInfo>);
static_assert(std::is_same_v<decltype(&aclDestroyTensor), aclError (*)(const struct aclTensor*)>);
static_assert(sizeof(aclDataType) == 4 && sizeof(aclFormat) == 4 && sizeof(aclrtMemcpyKind) == 4);

static_assert(sizeof(aclrtMemLocation) == 8 && offsetof(aclrtMemLocation, type) == 4);
static_assert(sizeof(aclrtPhysicalMemProp) == 32 && offsetof(aclrtPhysicalMemProp, memAttr) == 8 &&
              offsetof(aclrtPhysicalMemProp, location) == 12 &&
              offsetof(aclrtPhysicalMemProp, reserve) == 24);
static_assert(sizeof(aclrtPtrAttributes) == 28 && offsetof(aclrtPtrAttributes, pageSize) == 8 &&
              offsetof(aclrtPtrAttributes, rsv) == 12);
static_assert(sizeof(aclrtMallocAttrValue) == 8);
static_assert(sizeof(aclrtMallocAttribute) == 12 && offsetof(aclrtMallocAttribute, value) == 4);
static_assert(sizeof(aclrtMallocConfig) == 16 && offsetof(aclrtMallocConfig, numAttrs) == 8);
static_assert(sizeof(aclrtUuid) == 16);
static_assert(sizeof(aclCANNPackageVersion) == 512 &&
              offsetof(aclCANNPackageVersion, majorVersion) == 128 &&
              offsetof(aclCANNPackageVersion, patchVersion) == 320);

static_assert(ACL_SUCCESS == 0);
static_assert(ACL_ERROR_INVALID_PARAM == 100000);
static_assert(ACL_ERROR_REPEAT_INITIALIZE == 100002);
static_assert(ACL_ERROR_INVALID_FILE == 100003);
static_assert(ACL_ERROR_INVALID_FILE_SIZE == 100005);
static_assert(ACL_ERROR_PARSE_FILE == 100006);
static_assert(ACL_ERROR_REPEAT_FINALIZE == 100037);

static_assert(ACL_ERROR_RT_PARAM_INVALID == 107000);
static_assert(ACL_ERROR_RT_INVALID_DEVICEID == 107001);
static_assert(ACL_ERROR_RT_CONTEXT_NULL == 107002);
static_assert(ACL_ERROR_RT_STREAM_CONTEXT == 107003);
static_assert(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID == 107006);
static_assert(ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL == 107007);
static_assert(ACL_ERROR_RT_STREAM_SUBSCRIBE == 107011);
static_assert(ACL_ERROR_RT_THREAD_SUBSCRIBE == 107012);
static_assert(ACL_ERROR_RT_STREAM_NO_CB_REG == 107015);
static_assert(ACL_ERROR_RT_SYSPARAMOPT_NOT_SET == 107021);
static_assert(ACL_ERROR_RT_FEATURE_NOT_SUPPORT == 207000);
static_assert(ACL_ERROR_RT_MEMORY_ALLOCATION == 207001);
static_assert(ACL_ERROR_RT_NO_EVENT_RESOURCE == 207007);
static_assert(ACL_ERROR_RT_NO_STREAM_RESOURCE == 207008);
static_assert(ACL_ERROR_RT_OVER_LIMIT == 207012);
static_assert(ACL_ERROR_RT_INTERNAL_ERROR == 507000);
static_assert(ACL_ERROR_RT_STREAM_TASK_FULL == 507002);
static_assert(ACL_ERROR_RT_STREAM_NOT_COMPLETE == 507004);
static_assert(ACL_ERROR_RT_REPORT_TIMEOUT == 507012);
static_assert(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT == 507046);
static_assert(ACL_ERROR_RT_EVENT_SYNC_TIMEOUT == 507047);

static_assert(ACLNN_ERR_PARAM_NULLPTR == 161001);
static_assert(ACLNN_ERR_PARAM_INVALID == 161002);
static_assert(ACLNN_ERR_INNER_NULLPTR == 561103);

static_assert(ACL_DT_UNDEFINED == -1 && ACL_FLOAT == 0 && ACL_FLOAT16 == 1 && ACL_INT8 == 2 &&
              ACL_INT32 == 3 && ACL_UINT8 == 4 && ACL_INT16 == 6 && ACL_INT64 == 9 &&
              ACL_DOUBLE == 11 && ACL_BOOL == 12 && ACL_COMPLEX64 == 16 && ACL_COMPLEX128 == 17 &&
              aclDataType::ACL_BF16 == 27 && ACL_COMPLEX32 == 33);
static_assert(ACL_FORMAT_NCHW == 0 && ACL_FORMAT_ND == 2 && ACL_FORMAT_FRACTAL_NZ == 29 &&
              ACL_FORMAT_NCL == 47);
static_assert(ACL_MEMCPY_HOST_TO_HOST == 0 && ACL_MEMCPY_HOST_TO_DEVICE == 1 &&
              ACL_MEMCPY_DEVICE_TO_HOST == 2 && ACL_MEMCPY_DEVICE_TO_DEVICE == 3);
static_assert(ACL_HOST == 1 && ACL_HBM_MEM == 1 && ACL_MEM_LOCATION_TYPE_DEVICE == 1 &&
              ACL_CALLBACK_BLOCK == 1);
static_assert(ACL_EVENT_RECORDED_STATUS_COMPLETE == 1 && ACL_EVENT_STATUS_COMPLETE == 0 &&
              ACL_EVENT_WAIT_STATUS_COMPLETE == 0 && ACL_STREAM_STATUS_COMPLETE == 0);
static_assert(ACL_EVENT_SYNC == 0x1 && ACL_EVENT_TIME_LINE == 0x8 && ACL_EVENT_EXTERNAL == 0x20);
static_assert(ACL_STREAM_PERSISTENT == 0x4 && ACL_STOP_ON_FAILURE == 1 &&
              ACL_HOST_REG_PINNED == 0x10000000);
