#include "diagnostics/check/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <system_error>
#include <utility>

#include "core/text.h"

namespace foothill::diagnostics {
namespace {

// Tensors that all start on a page would walk through the same cache sets in step.
constexpr size_t kStaggerStep = 512;
constexpr size_t kStaggerSteps = 8;

std::byte* as_pointer(uintptr_t address) { return std::bit_cast<std::byte*>(address); }

uintptr_t checked_mapping(void* mapping, size_t size) {
  if (mapping == MAP_FAILED) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
         "the checker cannot reserve {} of address space: {}. Lift `ulimit -v`, or lower "
         "FOOTHILL_MEMORY.",
         format_bytes(static_cast<int64_t>(size)), std::generic_category().message(errno));
  }
  madvise(mapping, size, MADV_DONTDUMP);  // Writing a core file would touch every page.
  return reinterpret_cast<uintptr_t>(mapping);
}

uintptr_t map_pages(size_t size, bool shared) {
  const int flags = (shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_NORESERVE;
  return checked_mapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0), size);
}

}  // namespace

Arena::Arena(size_t size, bool hidden)
    : size_(round_up(static_cast<int64_t>(size), getpagesize())),
      hidden_(hidden),
      own_(map_pages(size_, hidden)),
      client_(hidden ? map_pages(size_, false) : own_) {
  if (hidden) map_for_client();
}

// Remapping none of a shared mapping maps its pages again.
void Arena::map_for_client() {
  checked_mapping(
      mremap(as_pointer(own_), 0, size_, MREMAP_MAYMOVE | MREMAP_FIXED, as_pointer(client_)),
      size_);
  is_revealed_ = true;
  hide();
}

Block Arena::allocate(size_t size) {
  if (size > size_) return nullptr;
  std::unique_lock lock(mutex);
  const size_t lead = kMargin + (allocated_++ % kStaggerSteps * kStaggerStep);
  const size_t length = round_up(static_cast<int64_t>(lead + size + kMargin), getpagesize());
  const auto first_gap_from = [&](size_t offset) {
    for (auto slot = slots_.lower_bound(offset);
         slot != slots_.end() && slot->first < offset + length; ++slot) {
      offset = slot->first + slot->second;
    }
    return offset;
  };
  size_t offset = first_gap_from(next_);
  if (offset + length > size_) offset = first_gap_from(0);
  if (offset + length > size_) return nullptr;
  slots_.emplace(offset, length);
  next_ = offset + length;
  lock.unlock();
  return {as_pointer(client_ + offset + lead), [this, offset](std::byte*) { release(offset); }};
}

void Arena::release(size_t offset) {
  const std::scoped_lock lock(mutex);
  const auto slot = slots_.find(offset);
  madvise(as_pointer(own_ + offset), slot->second, hidden_ ? MADV_REMOVE : MADV_DONTNEED);
  slots_.erase(slot);
}

bool Arena::reveal(Span bytes) {
  bytes = bytes & span();
  bytes.begin -= bytes.begin % getpagesize();
  is_revealed_ = true;
  return mprotect(as_pointer(bytes.begin), bytes.size(), PROT_READ | PROT_WRITE) == 0;
}

void Arena::hide() {
  if (std::exchange(is_revealed_, false)) mprotect(as_pointer(client_), size_, PROT_NONE);
}

void Arena::take_private_copy() {
  if (!hidden_) return;
  const std::scoped_lock lock(mutex);
  std::byte* const copy = as_pointer(map_pages(size_, true));
  for (const auto& [offset, length] : slots_) {
    std::memcpy(copy + offset, as_pointer(own_ + offset), length);
  }
  checked_mapping(mremap(copy, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, as_pointer(own_)),
                  size_);
  map_for_client();
}

}  // namespace foothill::diagnostics
