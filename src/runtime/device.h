// Devices, their contexts, and the context that each thread is bound to.
#pragma once

#include <memory>
#include <optional>

#include "runtime/context.h"

namespace foothill::runtime {

void set_device(int device);
void reset_device(int device);
void reset_device_by_force(int device);
bool is_device_active(int device);

// The device that a thread without a context gets.
void set_default_device(std::optional<int> device);

Handle create_context(int device);
void destroy_context(Handle context);
void set_current_context(Handle context);

// Throws 107002 if the thread has none.
std::shared_ptr<Context> current_context();

// What the thread is bound to, which may be null or stale. Neither call checks anything.
Handle bound_context();
void bind_context(Handle context);

void set_peer_access(int peer, bool enabled);
// Whether either device has opened access to the other.
bool are_peers(int a, int b);

bool any_context_exists();
// Waits for all streams, then destroys them and all contexts.
void release_all_devices();

}  // namespace foothill::runtime
