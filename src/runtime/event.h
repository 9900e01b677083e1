// Events. Every event can be recorded again without a reset, and one that was never recorded
// counts as complete.
#pragma once

#include <cstdint>

#include "acl/acl_rt.h"
#include "core/task.h"
#include "runtime/handle_table.h"

namespace foothill::runtime {

inline constexpr int kMaxEventsPerDevice = 65535;
inline constexpr uint32_t kPlainEventFlags =
    ACL_EVENT_SYNC | ACL_EVENT_CAPTURE_STREAM_PROGRESS | ACL_EVENT_TIME_LINE;

// An `extended` event is one from aclrtCreateEventExWithFlag.
Handle create_event(uint32_t flags, bool extended);
void destroy_event(Handle event);
void destroy_all_events();

void record_event(Handle event, Handle stream);
void stream_wait_event(Handle stream, Handle event);
void reset_event(Handle event, Handle stream);
void synchronize_event(Handle event, int32_t timeout);

bool is_event_complete(Handle event);
// The same through the deprecated call, which extended events refuse.
bool is_plain_event_complete(Handle event);
bool are_event_waits_complete(Handle event);

Clock::time_point event_time(Handle event);
float elapsed_milliseconds(Handle start, Handle end);

}  // namespace foothill::runtime
