// The OpenMP team. It is shared with the client and its libraries.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace foothill::cpu {

// A thread is worth waking for this much memory traffic: at the speed of the second-level cache
// it takes about as long as starting and joining a team.
inline constexpr int64_t kBytesPerThread = 96 << 10;

inline int useful_threads(int64_t bytes, int threads) {
  return static_cast<int>(std::clamp<int64_t>(bytes / kBytesPerThread, 1, threads));
}

// A job with its type erased.
struct Job {
  void (*call)(const void* state, int part, int64_t begin, int64_t end);
  const void* state;
  size_t state_size;
};

// False for the thread that has forked this process, which runs all parts by itself.
bool can_lead_team();

void run_parts(Job job, int threads, int parts, int64_t count);

// Cuts [0, count) into `parts` even ranges and calls body(part, begin, end) for each, in the
// default floating-point mode. The same part goes to the same thread each time, which keeps its
// data in that thread's cache. `body` must not throw.
//
// Each line that a thread fetches from the caller's cache costs as much as a thousand elements.
// So a body should hold its state by value: all its lines are then fetched at once.
template <class Body>
void parallel_for(int threads, int parts, int64_t count, const Body& body) {
  const auto call = [](const void* state, int part, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(state))(part, begin, end);
  };
  run_parts({call, &body, sizeof body}, threads, parts, count);
}

// The same for long jobs, during which a thread of the client's may slow one of ours. Whichever
// part is free takes the next range, of length_from(begin).
template <class Length, class Body>
void parallel_as_free(int threads, int parts, int64_t count, const Length& length_from,
                      const Body& body) {
  std::atomic<int64_t> next = 0;
  parallel_for(threads, parts, parts, [=, &next](int part, int64_t, int64_t) {
    for (int64_t begin = next; begin < count;) {
      const int64_t end = std::min(begin + length_from(begin), count);
      if (!next.compare_exchange_strong(begin, end)) continue;
      body(part, begin, end);
      begin = next;
    }
  });
}

// Calls body(part, item) for each item. They come in runs, each of which costs a thread some work
// to begin. So a thread takes a whole run while there is one left for each, and then single items.
template <class Body>
void parallel_in_runs(int threads, int parts, int64_t count, int64_t run, const Body& body) {
  const int64_t whole = count / run / parts * parts * run;
  parallel_as_free(
      threads, parts, count, [=](int64_t item) { return item < whole ? run : 1; },
      [&body](int part, int64_t begin, int64_t end) {
        for (int64_t item = begin; item < end; ++item) body(part, item);
      });
}

// Ends the team of the calling thread, if it has one. libgomp keeps a team for each thread that
// ever started one, and stops spinning between regions once they outnumber the CPUs.
void release_team();

}  // namespace foothill::cpu
