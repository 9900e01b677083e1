#pragma once

#include <map>

#include "runtime/hooks.h"

namespace foothill::diagnostics {

// A task, by the id of its stream and its ticket there.
struct Turn {
  int32_t stream;
  Ticket ticket;
};

// Which tasks are certain to come before which, from the client's waits alone. The host counts as
// one, since its threads can order themselves by means that the runtime does not see.
class Ordering {
 public:
  // The task at `wait` holds its stream until `awaited` is done.
  void add_wait(Turn wait, Turn awaited);
  void host_reached(Turn turn);

  [[nodiscard]] bool precedes_host(Turn turn) const;
  // The stream's first task that the host has not waited for.
  [[nodiscard]] Ticket first_unseen(int32_t stream) const;
  // Whether `turn` is done before `later` starts, or before a task of that stream with a ticket of
  // kNext, which stands for one that is queued now.
  [[nodiscard]] bool precedes(Turn turn, Turn later) const;
  // The same through waits between streams alone.
  [[nodiscard]] bool is_awaited_by(Turn turn, Turn later) const;

  static constexpr Ticket kNext = UINT64_MAX;

 private:
  // The turn itself, and all that its stream has waited for by then.
  [[nodiscard]] runtime::Progress progress_at(Turn turn) const;
  [[nodiscard]] const runtime::Progress* awaited_at(Turn turn) const;

  runtime::Progress host_;
  // For each stream, by the ticket of each wait, all that it has waited for so far. What the host
  // has seen is left out, since that precedes every later task anyway.
  std::map<int32_t, std::map<Ticket, runtime::Progress>> waits_;
};

// Whether a vector clock has come as far as a turn.
inline bool covers(const runtime::Progress& progress, Turn turn) {
  const auto found = progress.find(turn.stream);
  return found != progress.end() && found->second >= turn.ticket;
}

}  // namespace foothill::diagnostics
