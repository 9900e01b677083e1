#include "backend/cpu/instruction_set.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <map>

#include "core/error.h"
#include "core/lifetime.h"
#include "core/text.h"

namespace foothill::cpu {
namespace {

struct Registry {
  std::map<int64_t, InstructionSet> by_target;  // Highway numbers better targets lower.
};

std::string_view target_name(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  return target == HWY_AVX2 ? "avx2" : "baseline";
}

int64_t supported_targets() {
  // Highway's library may have been built with another baseline than ours, and then omits it.
  int64_t targets = hwy::SupportedTargets() | HWY_STATIC_TARGET;
#if HWY_ARCH_X86
  // Version 1.0.3 offers these even if the kernel runs without XSAVE, where they trap.
  if (!__builtin_cpu_supports("avx")) targets &= ~(HWY_AVX2 | HWY_AVX3);
#endif
  return targets;
}

InstructionSet& entry(int64_t target) {
  InstructionSet& set = immortal<Registry>().by_target[target];
  set.name = target_name(target);
  set.highway_target = target;
  return set;
}

}  // namespace

bool register_copy_kernels(int64_t highway_target, const CopyKernels& copy_kernels) {
  entry(highway_target).copy_kernels = &copy_kernels;
  return true;
}

bool register_kernels(int64_t highway_target, uint32_t formula, const KernelTable& kernels) {
  auto& tables = entry(highway_target).kernels;
  tables.resize(std::max<size_t>(tables.size(), formula + 1));
  tables[formula] = &kernels;
  return true;
}

std::vector<const InstructionSet*> available_instruction_sets() {
  static const int64_t supported = supported_targets();
  std::vector<const InstructionSet*> sets;
  for (const auto& [target, set] : immortal<Registry>().by_target) {
    if ((supported & target) != 0) sets.push_back(&set);
  }
  return sets;
}

bool is_automatic(std::string_view name) {
  return name.empty() || equal_ignoring_case(name, "auto");
}

const InstructionSet& choose_instruction_set(std::string_view name) {
  std::vector<std::string_view> names{"auto"};
  for (const InstructionSet* set : available_instruction_sets()) {
    if (is_automatic(name) || equal_ignoring_case(name, set->name)) return *set;
    names.push_back(set->name);
  }
  fail(ACL_ERROR_INVALID_PARAM, "FOOTHILL_ISA is \"{}\", but on this processor must be one of {}.",
       name, fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace foothill::cpu
