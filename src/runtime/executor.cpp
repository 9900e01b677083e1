#include "runtime/executor.h"

#include "core/callback_scope.h"
#include "core/lifetime.h"
#include "runtime/descriptor.h"
#include "runtime/platform.h"
#include "runtime/stream.h"

namespace foothill::runtime {
namespace {

struct Executor {
  TaskPtr task;
  bool repeatable = false;
};

using Executors = HandleTable<Executor, HandleKind::executor>;

[[noreturn]] void refuse_spent(const void* executor) {
  fail(ACLNN_ERR_PARAM_INVALID,
       "executor {} is spent, destroyed or not an executor. One runs only once, unless "
       "aclSetAclOpExecutorRepeatable is called straight after phase one.",
       executor);
}

template <class Visitor>
void with_executor(const aclOpExecutor* handle, const Visitor& visitor) {
  if (handle == nullptr) fail(ACLNN_ERR_INNER_NULLPTR, "executor is null.");
  if (!immortal<Executors>().visit(handle, visitor)) refuse_spent(handle);
}

void check_has_data(Task& task) {
  for (const Operand& operand : task.operands()) {
    if (operand.data == nullptr) {
      fail(ACLNN_ERR_PARAM_NULLPTR,
           "{} has elements but its tensorData is null. Give it an address in aclCreateTensor or "
           "with aclSetTensorAddr.",
           task.op->parameters()[operand.parameter].name);
    }
  }
}

// The place among the operator's parameters of the tensor with this index.
size_t find_tensor(const Operator& op, Among among, size_t index) {
  size_t count = 0;
  for (const Among side : {Among::inputs, Among::outputs}) {
    if (among != side && among != Among::all) continue;
    for (size_t place = 0; place < op.parameters().size(); ++place) {
      const Parameter& parameter = op.parameters()[place];
      const bool counts = side == Among::inputs ? parameter.is_read() : parameter.is_written();
      if (counts && count++ == index) return place;
    }
  }
  constexpr std::array kNames{"input tensors", "output tensors", "input and output tensors"};
  fail(ACLNN_ERR_PARAM_INVALID, "index is {}, but the {} of {} run from 0 to {}.", index,
       kNames[static_cast<size_t>(among)], op.signature().name, count - 1);
}

}  // namespace

void plan_operator(const Operator& op, std::span<const void* const> arguments,
                   uint64_t* workspace_size, aclOpExecutor** executor) {
  const std::vector<Parameter>& parameters = op.parameters();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == nullptr) {
      fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null, but must be an {}.", parameters[i].name,
           parameters[i].is_tensor() ? "aclTensor" : "aclScalar");
    }
  }
  if (workspace_size == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, "workspaceSize is null.");
  if (executor == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, "executor is null.");

  AllDescriptors& all = descriptors();
  std::array<Argument, kMaxParameters> copies;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (parameters[i].is_tensor()) {
      all.tensors.visit(arguments[i], parameters[i].name,
                        [&](const Tensor& tensor) { copies[i].view = tensor.view(); });
    } else {
      all.scalars.visit(arguments[i], parameters[i].name,
                        [&](const Scalar& scalar) { copies[i].scalar = scalar; });
    }
  }
  TaskPtr task = op.plan(std::span(copies).first(arguments.size()), *platform().settings.chip);
  *executor = static_cast<aclOpExecutor*>(immortal<Executors>().insert({std::move(task)}));
  // Scratch memory is the back end's own: ggml passes workspaces that overlap live tensors.
  *workspace_size = 0;
}

void launch_executor(const aclOpExecutor* executor, Handle stream) {
  if (executor == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, "executor is null.");
  TaskPtr task;
  const bool live = immortal<Executors>().visit_and_release(executor, [&](Executor& found) {
    task = found.repeatable ? std::make_unique<Task>(*found.task) : std::move(found.task);
    return !found.repeatable;
  });
  if (!live) refuse_spent(executor);

  const StreamPtr target = current_stream(stream);
  if (task->is_empty()) return;
  check_has_data(*task);
  const Ticket ticket = target->submit(std::move(task));
  if (platform().settings.launch_blocking && !CallbackScope::active() && !target->records()) {
    static_cast<void>(target->synchronize(ticket, {}));
  }
}

void make_repeatable(const aclOpExecutor* executor) {
  with_executor(executor, [](Executor& found) { found.repeatable = true; });
}

void destroy_executor(const aclOpExecutor* executor) {
  if (executor == nullptr) fail(ACLNN_ERR_INNER_NULLPTR, "executor is null.");
  if (!immortal<Executors>().take(executor)) refuse_spent(executor);
}

void rebind_tensor(const aclOpExecutor* executor, Among among, size_t index, aclTensor* tensor,
                   void* address) {
  if (tensor == nullptr) fail(ACLNN_ERR_INNER_NULLPTR, "tensor is null.");
  with_executor(executor, [&](const Executor& found) {
    const Operator& op = *found.task->op;
    const size_t place = find_tensor(op, among, index);
    descriptors().tensors.visit(tensor, "tensor", [&](Tensor& descriptor) {
      // The selfRef of an in-place operator is two operands.
      for (Operand& operand : found.task->operands()) {
        if (operand.parameter != place) continue;
        check_alignment(op.parameters()[place], operand.dtype, address);
        operand.data = static_cast<std::byte*>(address);
      }
      descriptor.set_data(address);
    });
  });
}

// No operator takes a tensor list, so every index is out of range or names a plain tensor.
void rebind_list_member(const aclOpExecutor* executor, Among among, size_t index,
                        const aclTensorList* list) {
  if (list == nullptr) fail(ACLNN_ERR_INNER_NULLPTR, "tensors is null.");
  with_executor(executor, [&](const Executor& found) {
    const Operator& op = *found.task->op;
    fail(ACLNN_ERR_PARAM_INVALID,
         "irIndex {} of {} is {}, which is a tensor and not a list. Use aclSetTensorAddr.", index,
         op.signature().name, op.parameters()[find_tensor(op, among, index)].name);
  });
}

}  // namespace foothill::runtime
