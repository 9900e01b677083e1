// The OpenMP team. It is shared with the client and its libraries.
#pragma once

#include <algorithm>
#include <cstdint>

namespace foothill::cpu {

// A thread is worth waking for this much memory traffic: at the speed of the second-level cache
// it takes about as long as starting and joining a team.
inline constexpr int64_t kBytesPerThread = 96 << 10;

inline int useful_threads(int64_t bytes, int threads) {
  return static_cast<int>(std::clamp<int64_t>(bytes / kBytesPerThread, 1, threads));
}

void run_parts(int threads, int parts, void (*call)(const void* body, int part), const void* body);

// Cuts [0, count) into `parts` even ranges and calls body(part, begin, end) for each, in the
// default floating-point mode. The same part goes to the same thread each time, which keeps its
// data in that thread's cache. `body` must not throw.
template <class Body>
void parallel_for(int threads, int parts, int64_t count, const Body& body) {
  const auto run_part = [&](int part) {
    body(part, count * part / parts, count * (part + 1) / parts);
  };
  using Closure = decltype(run_part);
  run_parts(
      threads, parts,
      [](const void* closure, int part) { (*static_cast<Closure*>(closure))(part); }, &run_part);
}

// Ends the team of the calling thread, if it has one. libgomp keeps a team for each thread that
// ever started one, and stops spinning between regions once they outnumber the CPUs.
void release_team();

}  // namespace foothill::cpu
