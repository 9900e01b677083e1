// Callbacks in stream order: on a thread of the runtime, or on one that the client subscribes.
#pragma once

#include <cstdint>

#include "acl/acl_rt.h"
#include "runtime/handle_table.h"

namespace foothill::runtime {

void launch_host_function(Handle stream, aclrtHostFunc function, void* argument);

void subscribe(uint64_t thread, Handle stream);
// Callbacks that the thread has not collected yet are dropped.
void unsubscribe(uint64_t thread, Handle stream);
void launch_callback(Handle stream, aclrtCallback function, void* argument, bool blocks_stream);
// Runs one callback. False if none came in time.
bool process_report(int32_t timeout);

void stream_destroyed(int32_t stream_id);
void forget_subscribers();

}  // namespace foothill::runtime
