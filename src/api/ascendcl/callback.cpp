#include "runtime/callback.h"

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/stream_health.h"

using namespace foothill;
using namespace foothill::api;
using namespace foothill::runtime;

namespace {

uint32_t read_field(const aclrtExceptionInfo* info, uint32_t aclrtExceptionInfo::* field) {
  return info == nullptr ? UINT32_MAX : info->*field;
}

}  // namespace

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  return guarded(__func__, [&] { launch_host_function(stream, required(fn, "fn"), args); });
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded(__func__, [&] { subscribe(threadId, stream); });
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded(__func__, [&] { unsubscribe(threadId, stream); });
}

aclError aclrtLaunchCallback(aclrtCallback fn, void* userData, aclrtCallbackBlockType blockType,
                             aclrtStream stream) {
  return guarded(__func__, [&] {
    require_range(blockType, "blockType", ACL_CALLBACK_NO_BLOCK, ACL_CALLBACK_BLOCK);
    launch_callback(stream, required(fn, "fn"), userData, blockType == ACL_CALLBACK_BLOCK);
  });
}

// Timing out is how a loop finds nothing to do, so it leaves no message.
aclError aclrtProcessReport(int32_t timeout) {
  return guarded(__func__, [&] {
    return process_report(timeout) ? ACL_SUCCESS : ACL_ERROR_RT_REPORT_TIMEOUT;
  });
}

aclError aclrtSetExceptionInfoCallback(aclrtExceptionInfoCallback callback) {
  return guarded(__func__, [&] { set_exception_callback(callback); });
}

uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return read_field(info, &aclrtExceptionInfo::task_id);
}

uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return read_field(info, &aclrtExceptionInfo::stream_id);
}

uint32_t aclrtGetThreadIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return read_field(info, &aclrtExceptionInfo::thread_id);
}

uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return read_field(info, &aclrtExceptionInfo::device_id);
}

uint32_t aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo* info) {
  return read_field(info, &aclrtExceptionInfo::error_code);
}
