// Turns calls and tasks into the events of a timeline.
#pragma once

#include <mutex>
#include <set>

#include "diagnostics/api_call.h"
#include "diagnostics/trace_file.h"
#include "runtime/stream.h"

namespace foothill::diagnostics {

class Tracer {
 public:
  explicit Tracer(const std::string& path);

  void call_ended(const ApiCall& call, int status);
  // A blocking copy or fill, which takes as long as its call.
  void transferring(Task& task);
  void device_memory_changed(int device, size_t used);

  // Queues the task, and keeps the watcher that it has.
  Ticket enqueue(const runtime::Stream& stream, TaskPtr task);

  // At the exit.
  void finish();

 private:
  class Slice;

  struct Point {
    int track;
    double time;
  };

  struct Track {
    int id;
    std::map<Ticket, double> record_times;     // Where an arrow to a wait can start.
    std::multimap<Ticket, Point> early_waits;  // A GPU may report a wait before its record.
  };

  std::shared_ptr<Track> track_of(const runtime::Stream& stream);
  void name_track(int id, const std::string& name);

  std::mutex mutex_;
  TraceWriter writer_;
  // A queue's address may be reused, but not while a wait refers to it.
  std::map<const Queue*, std::shared_ptr<Track>> tracks_;
  std::set<int> named_tracks_;
  uint64_t arrow_count_ = 0;
};

}  // namespace foothill::diagnostics
