#pragma once

#include <cstdint>

namespace foothill::diagnostics {

// Calls `handler` with the address whenever a thread touches memory that it may not. If that
// returns true the thread tries again, and otherwise the fault takes its usual course.
void trap_host_access(bool (*handler)(uintptr_t address));

}  // namespace foothill::diagnostics
