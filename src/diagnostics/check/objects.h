// Descriptors and executors: which are alive, and where executors were spent.
#pragma once

#include <deque>
#include <unordered_map>

#include "diagnostics/check/findings.h"

namespace foothill::diagnostics {

class Objects {
 public:
  explicit Objects(Findings& findings) : findings_(findings) {}

  void created(const void* handle, std::string_view type, Origin by);
  void destroyed(const void* handle) { live_.erase(handle); }

  void executor_spent(const void* executor, const Operator& op, Origin by);
  void spent_executor_used(const void* executor, Origin by);

  void report_leaks();

 private:
  struct Record {
    std::string_view name;  // Of a live object's type, or of a spent executor's operator.
    Origin origin;
  };

  Findings& findings_;
  std::unordered_map<const void*, Record> live_;
  std::unordered_map<const void*, Record> spent_;
  std::deque<const void*> spent_in_order_;
};

// `until` completes "... not freed".
void report_leaked_memory(const std::vector<AllocationPtr>& leaked, std::string_view until,
                          Findings& findings);

}  // namespace foothill::diagnostics
