#include "core/host.h"

#include <fmt/core.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/view.h"

namespace foothill::host {
namespace {

thread_local uint32_t known_thread_id = 0;
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { known_thread_id = 0; });

// The number that a file begins with, or 0 if it is absent or says "max".
int64_t read_number(const std::string& path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

}  // namespace

int cpu_count() {
  // Unlike the calling thread's affinity, this is still right once OpenMP has bound that thread.
  const int allowed = omp_get_num_procs();
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  if (quota <= 0) {
    quota = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  }
  if (quota <= 0 || period <= 0) return allowed;
  return static_cast<int>(std::min<int64_t>(allowed, divide_up(quota, period)));
}

int64_t memory_bytes() {
  static const int64_t bytes = [] {
    const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t limit = std::max(read_number("/sys/fs/cgroup/memory.max"),
                                   read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return limit > 0 ? std::min(installed, limit) : installed;
  }();
  return bytes;
}

int64_t last_level_cache_bytes() {
  // sysconf gives the sum over a whole AMD package; sysfs gives what one core can reach.
  static const int64_t bytes = [] {
    int64_t kibibytes = 0;
    for (int index = 0; index < 5; ++index) {
      kibibytes = std::max(
          kibibytes,
          read_number(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index)));
    }
    constexpr int64_t kTypical = 32 << 20;
    return kibibytes > 0 ? kibibytes << 10 : kTypical;
  }();
  return bytes;
}

uint32_t thread_id() {
  if (known_thread_id == 0) known_thread_id = static_cast<uint32_t>(gettid());
  return known_thread_id;
}

}  // namespace foothill::host
