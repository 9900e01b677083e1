#include "runtime/stream.h"

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/device.h"

using namespace foothill;
using namespace foothill::api;
using namespace foothill::runtime;

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded_result(__func__, stream, "stream",
                        [] { return create_stream(current_context(), false); });
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t /*priority*/, uint32_t flag) {
  return guarded_result(__func__, stream, "stream", [&] {
    if ((flag & ~(ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC)) == ACL_STREAM_PERSISTENT) {
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
           "ACL_STREAM_PERSISTENT keeps tasks for a model, and models are not supported.");
    }
    return create_stream(current_context(), false);
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guarded(__func__, [&] { destroy_stream(stream, /*wait=*/true); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return guarded(__func__, [&] { destroy_stream(stream, /*wait=*/false); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded(__func__, [&] { synchronize_stream(stream, -1); });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return guarded(__func__, [&] { synchronize_stream(stream, timeout); });
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
  return guarded_result(__func__, status, "status", [&] {
    return is_stream_idle(stream) ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
  });
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
  return guarded(__func__, [&] { any_stream(stream)->health->set_failure_mode(mode); });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return guarded_result(__func__, streamId, "streamId", [&] { return any_stream(stream)->id(); });
}
