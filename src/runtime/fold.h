#pragma once

#include "runtime/stream.h"

namespace foothill::runtime {

// Queues the steps of a FoldTask one by one, and returns the ticket of the last.
Ticket submit_fold(const Stream& stream, Task& task);

}  // namespace foothill::runtime
