#pragma once

#include <map>
#include <mutex>

#include "core/backend.h"
#include "diagnostics/check/byte_set.h"

namespace foothill::diagnostics {

// The address space from which the checker allocates. It leaves room around each block, and comes
// back to an address only after all others, so a stray or stale pointer still names its block.
// All of it is mapped, so a task that follows such a pointer cannot crash.
class Arena {
 public:
  // How far a pointer may stray from a block without reaching another's room.
  static constexpr size_t kMargin = 16 << 10;

  // The pages of a `hidden` arena are mapped twice: for tasks, and inaccessibly for the client.
  Arena(size_t size, bool hidden);

  // At the client's address. Null if there is no room.
  Block allocate(size_t size);

  // The client's addresses.
  [[nodiscard]] Span span() const { return {client_, client_ + size_}; }
  // What to add to those for a task.
  [[nodiscard]] intptr_t offset_for_tasks() const { return static_cast<intptr_t>(own_ - client_); }

  // Lets the client at the pages of a span, until the next `hide`. False if the system refuses.
  bool reveal(Span bytes);
  void hide();

  // The child of a fork shares the pages of a hidden arena until it calls this.
  void take_private_copy();

  // For pthread_atfork.
  std::mutex mutex;

 private:
  void map_for_client();
  void release(size_t offset);

  const size_t size_;
  const bool hidden_;
  uintptr_t own_;
  uintptr_t client_;
  bool is_revealed_ = false;
  std::map<size_t, size_t> slots_;  // From offset to size, with both margins.
  size_t next_ = 0;
  uint32_t allocated_ = 0;
};

}  // namespace foothill::diagnostics
