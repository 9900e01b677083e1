// The store behind aclGetRecentErrMsg and aclrtGetLastError.
#pragma once

namespace foothill::runtime {

// Stores and logs the exception being handled as a failure of `function`; returns its status.
int report_current_error(const char* function) noexcept;

// Newest first, or null. Valid until the thread's next call.
const char* take_messages();

int last_status();
int take_last_status();

// Whether all threads share one store of messages.
void share_messages(bool shared);

}  // namespace foothill::runtime
