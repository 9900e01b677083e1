#include "scheduler.h"

#include <thread>
#include <utility>

namespace stand_in {
namespace {

constexpr size_t kQueueDepth = 1024;
constexpr std::chrono::milliseconds kWorkerDelay{1};

}  // namespace

bool Point::reached() const { return !stream || stream->completed >= count; }

Point Scheduler::submit(Lock& lock, const StreamPtr& stream, Operation operation) {
  while (stream->pending.size() >= kQueueDepth) wait(lock, {stream, stream->completed + 1});
  stream->pending.push_back(std::move(operation));
  busy_.insert(stream);
  submitted_ = true;
  if (!has_worker_) std::thread([this] { work(); }).detach();
  has_worker_ = true;
  return end_of(stream);
}

void Scheduler::wait(Lock& lock, const Point& point) {
  while (!point.reached()) step_towards(lock, point);
}

void Scheduler::drain(Lock& lock, const Context* context) {
  for (const Point& end : busy_ends()) {
    if (context == nullptr || end.stream->context == context) wait(lock, end);
  }
}

// A query must not block, so it leaves the work to the worker, but spares it the delay.
void Scheduler::poll(Lock& lock, const Point& point) {
  if (point.reached()) return;
  polled_ = true;
  lock.unlock();
  worker_call_.notify_one();
  std::this_thread::yield();  // Unlike a GPU, the worker may need the caller's CPU.
  lock.lock();
  throw Refusal{CUDA_ERROR_NOT_READY};
}

void Scheduler::pause(Lock& lock) {
  paused_ = true;
  progress_.wait(lock, [&] { return !running_; });
}

void Scheduler::resume() {
  paused_ = false;
  progress_.notify_all();
}

std::vector<Point> Scheduler::busy_ends() const {
  std::vector<Point> ends;
  ends.reserve(busy_.size());
  for (const StreamPtr& stream : busy_) ends.push_back(end_of(stream));
  return ends;
}

void Scheduler::step_towards(Lock& lock, const Point& point) {
  const auto turn = turns_.insert(turns_.end(), &point);
  progress_.wait(lock, [&] { return point.reached() || (!paused_ && turn == turns_.begin()); });
  if (!point.reached()) {
    StreamPtr stream = point.stream;
    while (!stream->pending.front().after.reached()) stream = stream->pending.front().after.stream;
    run_front(lock, stream);
  }
  turns_.erase(turn);
  progress_.notify_all();
}

void Scheduler::run_front(Lock& lock, const StreamPtr& stream) {
  const Operation& operation = stream->pending.front();
  if (operation.run && stream->context->fault == CUDA_SUCCESS) {
    running_ = true;
    lock.unlock();
    const CUresult result = operation.run();
    lock.lock();
    running_ = false;
    stream->context->fault = result;
  }
  stream->pending.pop_front();
  ++stream->completed;
  if (stream->pending.empty()) busy_.erase(stream);
}

void Scheduler::work() {
  Lock lock(mutex_);
  while (std::exchange(submitted_, false)) {
    std::vector<Point> due = busy_ends();
    if (worker_call_.wait_for(lock, kWorkerDelay, [&] { return polled_; })) due = busy_ends();
    polled_ = false;
    while (!due.empty()) {
      for (const Point& point : due) step_towards(lock, point);
      std::erase_if(due, [](const Point& point) { return point.reached(); });
    }
  }
  has_worker_ = false;
}

}  // namespace stand_in
