#include "runtime/messages.h"

#include <unistd.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <utility>

#include "core/error.h"
#include "core/lifetime.h"
#include "core/log.h"

namespace foothill::runtime {
namespace {

// A client that never reads its messages keeps only this many.
constexpr size_t kMaxUnread = 64;

struct Unread {
  std::mutex mutex;
  std::deque<std::string> messages;
};

struct LastRead {
  std::string text;
};

std::atomic<bool> messages_are_shared = false;
thread_local int thread_status = ACL_SUCCESS;

Unread& unread() { return messages_are_shared ? immortal<Unread>() : per_thread<Unread>(); }

// Clients look for these tags.
const char* tag_of(int status) {
  if (status == ACL_ERROR_RT_MEMORY_ALLOCATION) return "EL0004";
  if (status == ACL_ERROR_RT_INTERNAL_ERROR) return "EE9999";
  const bool from_aclnn = status / 1000 % 100 == 61;
  return from_aclnn ? "EZ1001" : "EE1001";
}

}  // namespace

int report_current_error(const char* function) noexcept {
  thread_status = ACL_ERROR_RT_MEMORY_ALLOCATION;
  try {
    const Error error = current_error();
    thread_status = error.status();
    log(ACL_ERROR, function, error.what());
    std::string message = fmt::format("{}: [PID: {}] {} {}: {}\n", tag_of(error.status()), getpid(),
                                      timestamp(), function, error.what());
    Unread& store = unread();
    const std::scoped_lock lock(store.mutex);
    store.messages.push_front(std::move(message));
    if (store.messages.size() > kMaxUnread) store.messages.pop_back();
  } catch (const std::bad_alloc&) {
    return thread_status;  // There is no memory for a message; the status has to do.
  }
  return thread_status;
}

const char* take_messages() {
  std::string& text = per_thread<LastRead>().text;
  text.clear();
  Unread& store = unread();
  const std::scoped_lock lock(store.mutex);
  for (const std::string& message : store.messages) text += message;
  store.messages.clear();
  return text.empty() ? nullptr : text.c_str();
}

int last_status() { return thread_status; }
int take_last_status() { return std::exchange(thread_status, ACL_SUCCESS); }

void share_messages(bool shared) { messages_are_shared = shared; }

}  // namespace foothill::runtime
