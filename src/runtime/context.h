#pragma once

#include "runtime/handle_table.h"
#include "runtime/held_failure.h"
#include "runtime/options.h"

namespace foothill::runtime {

struct Context {
  int device = 0;
  bool is_default = false;
  Handle handle = nullptr;
  Handle default_stream = nullptr;
  Options options;
  HeldFailure stop_cause;  // From a stream that is set to stop on failure.
};

}  // namespace foothill::runtime
