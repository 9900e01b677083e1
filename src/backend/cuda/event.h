#pragma once

#include <memory>

#include "backend/cuda/gpu.h"

namespace foothill::cuda {

// One point in a CUDA stream.
class Event {
 public:
  // Throws nothing. If no event can be recorded, it waits for the stream instead.
  Event(Gpu& gpu, StreamHandle stream, bool timed);
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  // kSuccess, kNotReady, or the fault that has stopped the GPU.
  [[nodiscard]] Result status() const;
  void synchronize() const;
  // Makes later work of a stream, on any GPU, wait for it. That stream's context must be current.
  void hold(StreamHandle stream) const;

  // When a finished, timed event was reached, on the host's clock.
  friend Clock::time_point time_of(const std::shared_ptr<const Event>& event);

 private:
  Gpu& gpu_;
  Pool<EventHandle>& pool_;
  EventHandle handle_;
  Result outcome_ = kNotReady;  // Of the wait that stood in for the event.
};

using EventPtr = std::shared_ptr<const Event>;

Clock::time_point time_of(const EventPtr& event);

// Ties a GPU's clock to the host's. To be called before its first timed event is recorded.
void start_clock(Gpu& gpu);

}  // namespace foothill::cuda
