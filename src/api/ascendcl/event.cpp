#include "runtime/event.h"

#include "acl/acl.h"
#include "api/boundary.h"

using namespace foothill;
using namespace foothill::api;
using namespace foothill::runtime;

aclError aclrtCreateEvent(aclrtEvent* event) {
  return guarded_result(__func__, event, "event",
                        [] { return create_event(kPlainEventFlags, false); });
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) {
  return guarded_result(__func__, event, "event", [&] { return create_event(flag, false); });
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  return guarded_result(__func__, event, "event", [&] { return create_event(flag, true); });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return guarded(__func__, [&] { destroy_event(event); });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return guarded(__func__, [&] { record_event(event, stream); });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return guarded(__func__, [&] { stream_wait_event(stream, event); });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return guarded(__func__, [&] { reset_event(event, stream); });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return guarded(__func__, [&] { synchronize_event(event, -1); });
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout) {
  return guarded(__func__, [&] { synchronize_event(event, timeout); });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return guarded_result(__func__, status, "status", [&] {
    return is_event_complete(event) ? ACL_EVENT_RECORDED_STATUS_COMPLETE
                                    : ACL_EVENT_RECORDED_STATUS_NOT_READY;
  });
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) {
  return guarded_result(__func__, status, "status", [&] {
    return is_plain_event_complete(event) ? ACL_EVENT_STATUS_COMPLETE : ACL_EVENT_STATUS_NOT_READY;
  });
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  return guarded_result(__func__, status, "status", [&] {
    return are_event_waits_complete(event) ? ACL_EVENT_WAIT_STATUS_COMPLETE
                                           : ACL_EVENT_WAIT_STATUS_NOT_READY;
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return guarded_result(__func__, ms, "ms",
                        [&] { return elapsed_milliseconds(startEvent, endEvent); });
}

aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t* timestamp) {
  return guarded_result(__func__, timestamp, "timestamp", [&] {
    return event_time(event).time_since_epoch() / std::chrono::microseconds(1);
  });
}
