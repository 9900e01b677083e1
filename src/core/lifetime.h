// State that stays usable while the client's static destructors run.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <new>

namespace foothill {

namespace detail {

template <class T>
[[gnu::noinline]] T& make_immortal(std::atomic<T*>& published) {
  static T& instance = *new T;
  published.store(&instance, std::memory_order_release);
  return instance;
}

}  // namespace detail

// The process's one T, made at first use and never destroyed.
template <class T>
T& immortal() {
  static constinit std::atomic<T*> published = nullptr;
  T* instance = published.load(std::memory_order_acquire);
  return instance != nullptr ? *instance : detail::make_immortal(published);
}

// The calling thread's T, destroyed when the thread ends. A thread_local object would not do:
// the main thread's are destroyed before its static objects.
template <class T>
T& per_thread() {
  static thread_local T* instance = nullptr;
  if (instance == nullptr) {
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      const auto destroy = [](void* object) {
        delete static_cast<T*>(object);
        instance = nullptr;
      };
      if (pthread_key_create(&created, destroy) != 0) throw std::bad_alloc();
      return created;
    }();
    auto made = std::make_unique<T>();
    if (pthread_setspecific(key, made.get()) != 0) throw std::bad_alloc();
    instance = made.release();
  }
  return *instance;
}

}  // namespace foothill
