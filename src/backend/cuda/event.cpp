#include "backend/cuda/event.h"

#include <map>

#include "core/lifetime.h"

namespace foothill::cuda {
namespace {

// CUDA tells only the milliseconds between two events, as a float. That keeps half a microsecond
// for a few seconds, so each GPU's anchor moves along.
constexpr float kMillisecondsPerAnchor = 1000;

struct Anchor {
  EventPtr event;
  Clock::time_point time;
};

struct Anchors {
  std::mutex mutex;
  std::map<int, Anchor> by_gpu;
};

}  // namespace

Event::Event(Gpu& gpu, StreamHandle stream, bool timed)
    : gpu_(gpu), pool_(timed ? gpu.timed_events : gpu.untimed_events), handle_(pool_.take()) {
  const Gpu::Scope scope(gpu_);
  if (handle_ == nullptr &&
      driver().create_event(&handle_, timed ? 0 : kUntimedEvent) != kSuccess) {
    handle_ = nullptr;
  }
  if (handle_ == nullptr || driver().record_event(handle_, stream) != kSuccess) {
    outcome_ = driver().synchronize_stream(stream);
  }
}

// A wait that is already queued keeps to this record, even if the handle gets another.
Event::~Event() {
  if (handle_ != nullptr) pool_.give_back(handle_);
}

Result Event::status() const {
  if (outcome_ != kNotReady) return outcome_;
  const Gpu::Scope scope(gpu_);
  return driver().query_event(handle_);
}

void Event::synchronize() const {
  if (outcome_ != kNotReady) return;
  const Gpu::Scope scope(gpu_);
  driver().synchronize_event(handle_);  // A fault shows in the status too.
}

void Event::hold(StreamHandle stream) const {
  if (outcome_ == kNotReady) check(driver().wait_for_event(stream, handle_, 0), "queue the wait");
}

void start_clock(Gpu& gpu) {
  auto& anchors = immortal<Anchors>();
  const std::scoped_lock lock(anchors.mutex);
  if (anchors.by_gpu.contains(gpu.ordinal())) return;
  const StreamLease stream(gpu);
  const auto event = std::make_shared<const Event>(gpu, stream.handle(), /*timed=*/true);
  event->synchronize();
  anchors.by_gpu[gpu.ordinal()] = {event, Clock::now()};
}

Clock::time_point time_of(const EventPtr& event) {
  auto& anchors = immortal<Anchors>();
  const Gpu::Scope scope(event->gpu_);
  const std::scoped_lock lock(anchors.mutex);
  Anchor& anchor = anchors.by_gpu.at(event->gpu_.ordinal());
  float elapsed = 0;
  if (event->outcome_ != kNotReady ||
      driver().get_elapsed_time(&elapsed, anchor.event->handle_, event->handle_) != kSuccess) {
    return Clock::now();
  }
  const Clock::time_point time =
      anchor.time +
      std::chrono::round<Clock::duration>(std::chrono::duration<double, std::milli>(elapsed));
  if (elapsed > kMillisecondsPerAnchor) anchor = {event, time};
  return time;
}

}  // namespace foothill::cuda
