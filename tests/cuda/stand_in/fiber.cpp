#include "fiber.h"

#include <sys/mman.h>

#include <array>

#include "context.h"

#ifndef __x86_64__
#error "The stand-in driver switches stacks on x86-64 only"
#endif

asm(R"(
  .pushsection .text
  .globl stand_in_switch_stack
  .hidden stand_in_switch_stack
  .type stand_in_switch_stack, @function
stand_in_switch_stack:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .endr
  ret
  .popsection
)");

namespace stand_in {

void* start_fiber(unsigned index, void (*body)()) {
  constexpr size_t kStackBytes = 256 << 10;
  constexpr size_t kGuardBytes = 4 << 10;
  constexpr int kSavedRegisters = 6;
  static std::array<char*, kMaxBlockSize> stacks;

  if (stacks[index] == nullptr) {
    void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(stack != MAP_FAILED, CUDA_ERROR_LAUNCH_FAILED, "the host has no memory for a stack");
    mprotect(stack, kGuardBytes, PROT_NONE);
    stacks[index] = static_cast<char*>(stack);
  }
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  void** top = reinterpret_cast<void**>(stacks[index] + kStackBytes - index % 64 * 64);
  top[-1] = nullptr;  // Where `body` would return to.
  top[-2] = reinterpret_cast<void*>(body);
  return static_cast<void*>(top - 2 - kSavedRegisters);
}

}  // namespace stand_in
