#include "runtime/task_list.h"

#include "runtime/memory.h"

namespace foothill::runtime {

void TaskList::add(TaskPtr task, int32_t stream_id) {
  for (const void* address : addresses_of(*task)) {
    if (Block block = share_allocation(address)) memory_.insert(std::move(block));
  }
  entries_.push_back({std::move(task), stream_id});
}

std::vector<const TaskList::Entry*> TaskList::visible_entries() const {
  std::vector<const Entry*> visible;
  for (const Entry& entry : entries_) {
    if (!std::holds_alternative<BookkeepingTask>(entry.task->work)) visible.push_back(&entry);
  }
  return visible;
}

std::vector<const void*> addresses_of(Task& task) {
  if (const auto* copy = std::get_if<CopyTask>(&task.work)) {
    return {copy->destination, copy->source};
  }
  if (const auto* fill = std::get_if<FillTask>(&task.work)) return {fill->destination};
  std::vector<const void*> addresses;
  for (PointwiseTask& step : task.steps()) {
    for (const Operand& operand : step.used_operands())
      addresses.push_back(operand.first_element());
  }
  return addresses;
}

}  // namespace foothill::runtime
