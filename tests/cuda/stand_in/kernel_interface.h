// What the driver and a compiled kernel know of each other. Part of the prelude: include nothing.

#pragma once

namespace stand_in {

using Address = unsigned long long;

// The state of the block that is running.
struct Block {
  const void* arguments;
  unsigned index;
  unsigned grid_size;
  unsigned size;
  const unsigned* next_thread;  // Up to `last_thread`, the threads that have not started.
  const unsigned* last_thread;
  unsigned thread;
  int barrier_line;  // Where the fiber that has just yielded waits, or 0 if it has ended.

  void** fiber_stack;
  void* driver_stack;
  void (*switch_stack)(void** save, void* load);

  // Gives null for a bad access.
  void* (*translate)(Block* block, Address address, unsigned size, unsigned alignment, bool load);
  float (*fma_float)(float, float, float);
  double (*fma_double)(double, double, double);
};

struct KernelInfo {
  // The body of a fiber: runs threads until none is left to start, and never returns.
  void (*run_threads)();
  Block** block;
  unsigned max_threads;
  unsigned argument_bytes;
  char* shared_begin;
  char* shared_end;
};

}  // namespace stand_in
