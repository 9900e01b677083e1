// What the tests of graphs share.
#pragma once

#include "runtime/helpers.h"

namespace foothill::test {

inline constexpr aclmdlRICaptureMode kGlobal = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
inline constexpr aclmdlRICaptureMode kThreadLocal = ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL;
inline constexpr aclmdlRICaptureMode kRelaxed = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;

inline aclmdlRI capture(aclrtStream stream, const std::function<void()>& calls) {
  aclmdlRI graph = nullptr;
  EXPECT_OK(aclmdlRICaptureBegin(stream, kGlobal));
  calls();
  EXPECT_OK(aclmdlRICaptureEnd(stream, &graph));
  return graph;
}

// Declared after the memory of its tasks, it is destroyed before that, as the manual demands.
class OwnedGraph {
 public:
  OwnedGraph(aclmdlRI graph) : graph_(graph) {}
  ~OwnedGraph() { EXPECT_OK(aclmdlRIDestroy(graph_)); }
  OwnedGraph(const OwnedGraph&) = delete;
  OwnedGraph& operator=(const OwnedGraph&) = delete;

  operator aclmdlRI() const { return graph_; }

 private:
  aclmdlRI graph_;
};

inline void replay(aclmdlRI graph, aclrtStream stream) {
  EXPECT_OK(aclmdlRIExecuteAsync(graph, stream));
  EXPECT_OK(aclrtSynchronizeStream(stream));
}

inline aclmdlRICaptureStatus capture_status(aclrtStream stream) {
  auto status = static_cast<aclmdlRICaptureStatus>(3);
  EXPECT_OK(aclmdlRICaptureGetInfo(stream, &status, nullptr));
  return status;
}

inline bool is_capturing(aclrtStream stream) {
  return capture_status(stream) != ACL_MODEL_RI_CAPTURE_STATUS_NONE;
}

// Later tasks of `to` come after the tasks of `from` so far.
inline void order_streams(aclrtStream from, aclrtStream to) {
  aclrtEvent event = new_event();
  EXPECT_OK(aclrtRecordEvent(event, from));
  EXPECT_OK(aclrtStreamWaitEvent(to, event));
  EXPECT_OK(aclrtResetEvent(event, to));
  EXPECT_OK(aclrtDestroyEvent(event));
}

}  // namespace foothill::test
