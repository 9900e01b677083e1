#include "core/backend.h"

#include "backend/cpu/memory.h"
#include "backend/cpu/queue.h"
#include "core/host.h"

namespace foothill {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Settings& settings)
      : machine_{.instruction_set = &choose_instruction_set(settings.instruction_set),
                 .threads = settings.threads,
                 .cache_bytes = host::last_level_cache_bytes()} {}

  [[nodiscard]] std::vector<Property> describe() const override {
    return {{"back end", "cpu"},
            {"instruction set", std::string(machine_.instruction_set->name)},
            {"threads", std::to_string(machine_.threads)}};
  }

  Block allocate_device(int /*device*/, size_t size) override { return allocate(size); }
  Block allocate_pinned(size_t size) override { return allocate(size); }

  // On one thread: the team may be busy with a stream, which these must not wait for.
  void copy(const CopyTask& task) override { cpu::copy(task, 1); }
  void fill(const FillTask& task) override { cpu::fill(task, 1); }

  std::shared_ptr<Queue> create_queue(int /*device*/,
                                      std::shared_ptr<QueueObserver> observer) override {
    return std::make_shared<CpuQueue>(machine_, std::move(observer));
  }

 private:
  Machine machine_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_backend(const Settings& settings) {
  return std::make_unique<cpu::CpuBackend>(settings);
}

}  // namespace foothill
