// Runs the work of all streams, one operation at a time and as late as is plausible.

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "context.h"

namespace stand_in {

using Lock = std::unique_lock<std::mutex>;

struct Stream;
using StreamPtr = std::shared_ptr<Stream>;

// The first `count` operations of a stream, or no work at all.
struct Point {
  StreamPtr stream;
  uint64_t count = 0;

  [[nodiscard]] bool reached() const;
};

struct Operation {
  std::function<CUresult()> run;  // An error becomes the context's fault.
  Point after;
};

struct Stream {
  Context* context = nullptr;
  std::deque<Operation> pending;
  uint64_t completed = 0;
};

inline Point end_of(const StreamPtr& stream) {
  return {stream, stream->completed + stream->pending.size()};
}

// A thread that waits runs just the work that it waits for, so a missing dependency leaves stale
// data. A worker thread takes over what is left after a millisecond, and ends when all is idle.
// All calls need the driver's lock; those that are given it may release it for a while.
class Scheduler {
 public:
  explicit Scheduler(std::mutex& mutex) : mutex_(mutex) {}

  Point submit(Lock& lock, const StreamPtr& stream, Operation operation);
  void wait(Lock& lock, const Point& point);
  // Waits for all that has been submitted to one context or, given none, to any.
  void drain(Lock& lock, const Context* context);
  // Throws CUDA_ERROR_NOT_READY unless the point is reached.
  void poll(Lock& lock, const Point& point);

  void pause(Lock& lock);
  void resume();

 private:
  [[nodiscard]] std::vector<Point> busy_ends() const;
  void step_towards(Lock& lock, const Point& point);
  void run_front(Lock& lock, const StreamPtr& stream);
  void work();

  std::mutex& mutex_;
  std::condition_variable progress_;
  std::condition_variable worker_call_;
  std::set<StreamPtr> busy_;
  std::list<const Point*> turns_;  // Threads take turns, so a long stream starves no other.
  bool running_ = false;
  bool paused_ = false;
  bool has_worker_ = false;
  bool polled_ = false;
  bool submitted_ = false;  // Since the worker last looked.
};

}  // namespace stand_in
