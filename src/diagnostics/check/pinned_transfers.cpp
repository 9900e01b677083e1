#include "diagnostics/check/pinned_transfers.h"

#include <algorithm>
#include <cstring>

namespace foothill::diagnostics {
namespace {

// Calls visitor(row of the client's memory, the same row of the transfer's bytes).
template <class Visitor>
bool any_row(const PinnedTransfer& transfer, const Visitor& visitor) {
  const auto width = static_cast<size_t>(transfer.region.element_size);
  std::byte* own = transfer.bytes.get();
  return transfer.region.any_element([&](uintptr_t row) {
    return visitor(std::span(std::bit_cast<std::byte*>(row), width),
                   std::exchange(own, own + width));
  });
}

void reserve_bytes(PinnedTransfer& transfer) {
  transfer.bytes = std::make_unique_for_overwrite<std::byte[]>(transfer.region.byte_count());
}

}  // namespace

const PinnedTransfer* PinnedTransfers::excess_of(const Pending& pending) {
  const size_t count = pending.transfers.size();
  const bool is_over = count > kMostTransfers || (count > 1 && pending.bytes > kMostBytes);
  return is_over ? pending.transfers.front().get() : nullptr;
}

void PinnedTransfers::compare(const PinnedTransfer& upload) {
  any_row(upload, [&](std::span<std::byte> row, const std::byte* before) {
    if (std::memcmp(row.data(), before, row.size()) == 0) return false;
    const std::span earlier(before, row.size());
    const auto address = reinterpret_cast<uintptr_t>(row.data());
    const auto first = std::mismatch(row.begin(), row.end(), earlier.begin()).first - row.begin();
    const auto end = row.rend() - std::mismatch(row.rbegin(), row.rend(), earlier.rbegin()).first;
    findings_.add(
        Finding(
            FindingKind::race, upload.party,
            fmt::format("{}, and the host changed that memory before it had waited for the copy.",
                        upload.party.text()),
            "Synchronise the stream, or an event recorded after the copy, before reusing the "
            "buffer.")
            .in({address + first, address + end}, upload.allocation.get()));
    return true;
  });
}

template <class Predicate>
void PinnedTransfers::compare_uploads(const Predicate& is_due) {
  uploads_.transfers.remove_if([&](const PinnedTransferPtr& upload) {
    if (!is_due(*upload)) return false;
    compare(*upload);
    uploads_.bytes -= upload->region.byte_count();
    upload->bytes.reset();
    return true;
  });
}

template <class Predicate>
void PinnedTransfers::land_downloads(const Predicate& is_due) {
  // One that lands takes along the earlier ones in its place, which must not overwrite it later.
  std::list<PinnedTransferPtr> landing;
  Span covered{UINTPTR_MAX, 0};
  auto& all = downloads_.transfers;
  for (auto after = all.end(); after != all.begin();) {
    const auto next = std::prev(after);
    const Region& region = (*next)->region;
    const auto is_in_the_way = [&](const auto& later) {
      return hull_of(region).meets(hull_of(later->region));
    };
    if (is_due(**next) ||
        (covered.meets(hull_of(region)) && std::ranges::any_of(landing, is_in_the_way))) {
      covered = {std::min(covered.begin, region.address), std::max(covered.end, region.end())};
      landing.splice(landing.begin(), all, next);
    } else {
      after = next;
    }
  }
  for (const PinnedTransferPtr& download : landing) {
    const Span hull = hull_of(download->region);
    compare_uploads(
        [&](const PinnedTransfer& upload) { return hull_of(upload.region).meets(hull); });
    any_row(*download, [](std::span<std::byte> row, const std::byte* result) {
      std::memcpy(row.data(), result, row.size());
      return false;
    });
    downloads_.bytes -= download->region.byte_count();
  }
}

void PinnedTransfers::watch(const PinnedTransferPtr& upload) {
  reserve_bytes(*upload);
  any_row(*upload, [](std::span<std::byte> row, std::byte* copy) {
    std::memcpy(copy, row.data(), row.size());
    return false;
  });
  uploads_.transfers.push_back(upload);
  uploads_.bytes += upload->region.byte_count();
  while (const PinnedTransfer* oldest = excess_of(uploads_)) {
    compare_uploads([&](const PinnedTransfer& any) { return &any == oldest; });
  }
}

void PinnedTransfers::divert(PinnedTransfer& download, CopyTask& copy) {
  reserve_bytes(download);
  copy.destination = download.bytes.get();
  copy.destination_pitch = copy.width;
}

void PinnedTransfers::hold_back(const PinnedTransferPtr& download) {
  downloads_.transfers.push_back(download);
  downloads_.bytes += download->region.byte_count();
  while (const PinnedTransfer* oldest = excess_of(downloads_)) {
    land_downloads([&](const PinnedTransfer& any) { return &any == oldest; });
  }
  // Its stream has been destroyed by force, so no wait is to come.
  if (ordering_.precedes_host({download->party.stream, download->ticket})) settle();
}

void PinnedTransfers::before_access(Span bytes, bool writes) {
  const auto is_there = [&](const PinnedTransfer& transfer) {
    return hull_of(transfer.region).meets(bytes);
  };
  land_downloads(is_there);
  if (writes) compare_uploads(is_there);
}

void PinnedTransfers::settle() {
  const auto is_done = [&](const PinnedTransfer& transfer) {
    return ordering_.precedes_host({transfer.party.stream, transfer.ticket});
  };
  compare_uploads(is_done);
  land_downloads(is_done);
}

}  // namespace foothill::diagnostics
