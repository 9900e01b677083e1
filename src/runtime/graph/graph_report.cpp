#include "runtime/graph/graph_report.h"

#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/access.h"
#include "core/host/output_file.h"
#include "core/log.h"
#include "runtime/graph/graph.h"

namespace foothill::runtime {
namespace {

// Calls visitor(place in a run, entry).
template <class Visitor>
void for_each_visible_task(const GraphParts& parts, const Visitor& visitor) {
  size_t place = 0;
  for (const auto& part : parts) {
    for (const TaskList::Entry* entry : part->visible_entries()) visitor(place++, *entry);
  }
}

nlohmann::json describe_addresses(Task& task) {
  auto addresses = nlohmann::json::array();
  for (const Access& access : accesses_of(task)) {
    addresses.push_back(fmt::format("{:#x}", access.region.address));
  }
  return addresses;
}

// The time is only the task's place in a run.
nlohmann::json trace_event(size_t place, const TaskList::Entry& entry) {
  return {{"name", entry.task->label().name},
          {"ph", "X"},
          {"pid", 0},
          {"tid", entry.stream_id},
          {"ts", place},
          {"dur", 1},
          {"args", {{"addresses", describe_addresses(*entry.task)}}}};
}

}  // namespace

void log_graph(Handle graph) {
  const GraphParts parts = parts_of_graph(graph);
  if (!log_enabled(ACL_INFO)) return;
  for_each_visible_task(parts, [&](size_t place, const TaskList::Entry& entry) {
    log(ACL_INFO, "aclmdlRIDebugPrint",
        fmt::format("graph {}, task {}: {} from stream {}, addresses {}", graph, place,
                    entry.task->label().name, entry.stream_id,
                    describe_addresses(*entry.task).dump()));
  });
}

void write_graph_trace(Handle graph, const char* path) {
  const GraphParts parts = parts_of_graph(graph);
  const OutputFile file(path);
  if (!file.is_open()) {
    fail(ACL_ERROR_RT_FILE_OPEN, "{} cannot be opened for writing: {}.", path,
         std::generic_category().message(errno));
  }
  // A piece at a time, since the document of a large graph would be larger than the graph.
  constexpr size_t kPieceBytes = 64 << 10;
  std::string piece = "[";
  bool is_whole = true;
  for_each_visible_task(parts, [&](size_t place, const TaskList::Entry& entry) {
    piece += place == 0 ? "\n" : ",\n";
    piece += trace_event(place, entry).dump();
    if (piece.size() < kPieceBytes) return;
    is_whole = is_whole && file.write(piece);
    piece.clear();
  });
  if (!is_whole || !file.write(piece + "\n]\n")) {
    fail(ACL_ERROR_RT_FILE_WRITE, "{} could not be written in full.", path);
  }
}

}  // namespace foothill::runtime
