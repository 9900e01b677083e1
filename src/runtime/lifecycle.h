// Initialisation and finalisation. Nothing here is a precondition of other calls.
#pragma once

#include <cstdint>

#include "runtime/options.h"

namespace foothill::runtime {

// Counts the call. A repeat is counted too, and then throws 100002.
void initialize(const char* config_path);
// Checks the settings and the file, and leaves the count alone.
void initialize_operators(const char* config_path);

void finalize();
// Takes one from the count, finalises at 0, and returns the count.
uint64_t finalize_reference();

Options& process_options();

}  // namespace foothill::runtime
