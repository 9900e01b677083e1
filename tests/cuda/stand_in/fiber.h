// Stacks for the threads of a block. swapcontext would make a system call for every switch.

#pragma once

// Saves the caller in `save` and continues what was saved in `load`.
extern "C" void stand_in_switch_stack(void** save, void* load);

namespace stand_in {

constexpr unsigned kMaxBlockSize = 1024;

// Gives what to load to start `body`, which must not return, on the stack with that index.
void* start_fiber(unsigned index, void (*body)());

}  // namespace stand_in
