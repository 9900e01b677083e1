#include "diagnostics/check/ordering.h"

namespace foothill::diagnostics {

const runtime::Progress* Ordering::awaited_at(Turn turn) const {
  const auto waits = waits_.find(turn.stream);
  if (waits == waits_.end()) return nullptr;
  const auto after = waits->second.upper_bound(turn.ticket);
  return after == waits->second.begin() ? nullptr : &std::prev(after)->second;
}

runtime::Progress Ordering::progress_at(Turn turn) const {
  const runtime::Progress* awaited = awaited_at(turn);
  runtime::Progress progress = awaited != nullptr ? *awaited : runtime::Progress();
  progress[turn.stream] = turn.ticket;
  return progress;
}

void Ordering::add_wait(Turn wait, Turn awaited) {
  // Another thread may have queued a later wait and got here first.
  auto& waits = waits_[wait.stream];
  const runtime::Progress gained = progress_at(awaited);
  for (auto next = waits.try_emplace(wait.ticket, progress_at(wait)).first; next != waits.end();
       ++next) {
    runtime::Progress& progress = next->second;
    for (const auto& [stream, ticket] : gained)
      progress[stream] = std::max(progress[stream], ticket);
    std::erase_if(progress,
                  [&](const auto& last) { return precedes_host({last.first, last.second}); });
  }
  if (precedes_host(wait)) host_reached(wait);
}

void Ordering::host_reached(Turn turn) {
  for (const auto& [stream, ticket] : progress_at(turn)) {
    host_[stream] = std::max(host_[stream], ticket);
    const auto waits = waits_.find(stream);
    if (waits == waits_.end()) continue;
    waits->second.erase(waits->second.begin(), waits->second.upper_bound(ticket));
    if (waits->second.empty()) waits_.erase(waits);
  }
}

bool Ordering::precedes_host(Turn turn) const { return covers(host_, turn); }

Ticket Ordering::first_unseen(int32_t stream) const {
  const auto seen = host_.find(stream);
  return seen == host_.end() ? 1 : seen->second + 1;
}

bool Ordering::is_awaited_by(Turn turn, Turn later) const {
  if (turn.stream == later.stream) return turn.ticket < later.ticket;
  const runtime::Progress* awaited = awaited_at(later);
  return awaited != nullptr && covers(*awaited, turn);
}

bool Ordering::precedes(Turn turn, Turn later) const {
  return precedes_host(turn) || is_awaited_by(turn, later);
}

}  // namespace foothill::diagnostics
