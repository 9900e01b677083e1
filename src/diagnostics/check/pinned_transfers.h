// On hardware, an asynchronous copy may touch its pinned memory at any time until the host has
// waited for it. Here a download lands at the last such time, and an upload's source is compared
// between the first and the last, so that a mistake shows on every run.
#pragma once

#include <list>

#include "diagnostics/check/findings.h"

namespace foothill::diagnostics {

// The pinned side of one copy.
struct PinnedTransfer {
  Region region;  // Rows.
  AllocationPtr allocation;
  Party party;
  Ticket ticket = Ordering::kNext;  // Until it is known.
  // An upload's source as it was, or a download's result. Null until it has been taken.
  std::unique_ptr<std::byte[]> bytes;
};

using PinnedTransferPtr = std::shared_ptr<PinnedTransfer>;

class PinnedTransfers {
 public:
  // Past either limit, the oldest upload is compared or the oldest download lands.
  static constexpr size_t kMostTransfers = 4096;
  static constexpr int64_t kMostBytes = int64_t{1} << 30;

  PinnedTransfers(Findings& findings, const Ordering& ordering)
      : findings_(findings), ordering_(ordering) {}

  // The upload's source may not change from now on.
  void watch(const PinnedTransferPtr& upload);
  // Points a download at a buffer of its own, and holds that back once it has been filled.
  static void divert(PinnedTransfer& download, CopyTask& copy);
  void hold_back(const PinnedTransferPtr& download);

  // A task or a blocking copy is about to touch pinned memory.
  void before_access(Span bytes, bool writes);
  // Completes the transfers that the host has now waited for.
  void settle();

 private:
  struct Pending {
    std::list<PinnedTransferPtr> transfers;  // Oldest first.
    int64_t bytes = 0;
  };

  template <class Predicate>
  void compare_uploads(const Predicate& is_due);
  template <class Predicate>
  void land_downloads(const Predicate& is_due);
  void compare(const PinnedTransfer& upload);
  // The oldest, if there are too many.
  static const PinnedTransfer* excess_of(const Pending& pending);

  Findings& findings_;
  const Ordering& ordering_;
  Pending uploads_;
  Pending downloads_;
};

}  // namespace foothill::diagnostics
