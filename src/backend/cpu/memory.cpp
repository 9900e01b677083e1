#include "backend/cpu/memory.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "backend/cpu/parallel.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kAlignment = 512;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kStagger = 11 * kAlignment;

// Huge pages save most TLB misses and page faults of a large tensor. But tensors that all start
// on one walk through the same cache sets and memory banks in step, which costs a quarter of the
// speed, so each gets another offset.
Block map_huge_pages(int64_t size, int64_t slack) {
  static std::atomic<uint32_t> mapped = 0;
  const int64_t offset = mapped++ % 32 * kStagger;
  const int64_t length = offset + size + slack + kHugePage;  // With room to align the start.
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<int64_t>(mapping);
  std::byte* start = static_cast<std::byte*>(mapping) + (round_up(address, kHugePage) - address);
  madvise(start, offset + size, MADV_HUGEPAGE);  // Only a hint, so a refusal is no error.
  return {start + offset, [mapping, length](std::byte*) { munmap(mapping, length); }};
}

Block allocate_followed_by(size_t size, int64_t slack) {
  if (size > kMaxViewBytes) return nullptr;
  const int64_t rounded = round_up(static_cast<int64_t>(size), kAlignment);
  if (rounded >= kHugePage) return map_huge_pages(rounded, slack);
  const int64_t whole = round_up(static_cast<int64_t>(size) + slack, kAlignment);
  auto* data = static_cast<std::byte*>(std::aligned_alloc(kAlignment, whole));
  if (data == nullptr) return nullptr;
  ASAN_POISON_MEMORY_REGION(data + rounded, whole - rounded);
  return {data, std::free};
}

// Calls body(offset, length) for ranges that cover `size` bytes.
template <class Body>
void split_bytes(size_t size, int threads, const Body& body) {
  const auto bytes = static_cast<int64_t>(size);
  constexpr int64_t kPage = 4096;
  parallel_for(threads, useful_threads(bytes, threads), divide_up(bytes, kPage),
               [&](int /*part*/, int64_t begin, int64_t end) {
                 body(begin * kPage, std::min(end * kPage, bytes) - (begin * kPage));
               });
}

}  // namespace

Block allocate(size_t size) { return allocate_followed_by(size, 0); }

Block allocate_with_slack(size_t size) {
  constexpr size_t kMostSlack = 4 << 20;
  return allocate_followed_by(
      size, static_cast<int64_t>(std::min(7 * std::min(size, kMostSlack), kMostSlack)));
}

void copy(const CopyTask& task, int threads) {
  if (task.rows == 1) {
    split_bytes(task.width, task.overlaps() ? 1 : threads, [&](int64_t offset, int64_t length) {
      std::memmove(task.destination + offset, task.source + offset, length);
    });
    return;
  }
  for (size_t row = 0; row < task.rows; ++row) {
    std::memmove(task.destination + (row * task.destination_pitch),
                 task.source + (row * task.source_pitch), task.width);
  }
}

void fill(const FillTask& task, int threads) {
  split_bytes(task.size, threads, [&](int64_t offset, int64_t length) {
    std::memset(task.destination + offset, task.value, length);
  });
}

}  // namespace foothill::cpu
