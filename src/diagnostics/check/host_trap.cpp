#include "diagnostics/check/host_trap.h"

#include <cerrno>
#include <csignal>

namespace foothill::diagnostics {
namespace {

bool (*trap_handler)(uintptr_t) = nullptr;
struct sigaction earlier_action{};

// The fault comes from the thread's own load or store of device memory, which neither the
// allocator nor the checker makes. So the handler may allocate and lock.
void on_fault(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool handled =
      info->si_code == SEGV_ACCERR && trap_handler(reinterpret_cast<uintptr_t>(info->si_addr));
  errno = saved_errno;
  if (handled) return;
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier_action, nullptr);
    // A real fault comes again by itself, but not a signal that was sent.
    if (info->si_code <= 0) raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

}  // namespace

// Not on the client's signal stack, which is too small for reading debugging information.
void trap_host_access(bool (*handler)(uintptr_t address)) {
  trap_handler = handler;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_action);
}

}  // namespace foothill::diagnostics
