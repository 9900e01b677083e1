#include <fmt/core.h>

#include "generate.h"

namespace foothill::generate {
namespace {

constexpr std::string_view kIntroduction = R"(# Operator reference

<!-- Generated from src/ops/families/ by `make docs`. -->

Each operator is a pair of calls. The tables give the parameters that differ, in order.

```c
aclnnStatus aclnnXxxGetWorkspaceSize(/* parameters */, uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnXxx(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);
```

[Semantics](semantics.md) covers promotion, broadcasting, overlap, refusals and the corner cases of each operator.

The lists are those of Atlas A2 and A3 chips. The other families lack `bf16`; `foothill ops` prints the
lists for the chip in use. A list marked † could not be confirmed in Huawei's manuals, so an NPU may accept less.
`s` is a signed integer, `u` an unsigned one, and `c32` is a pair of `f16`.
)";

}  // namespace

std::string reference() {
  std::string text(kIntroduction);
  for (const auto& [header, operators] : operators_by_header()) {
    for (const Operator* op : operators) {
      text += fmt::format(
          "\n## {}\n\n`{}`. Header `aclnnop/{}`.\n\n| Parameter | Dtypes |\n|---|---|\n",
          op->signature().name, op->signature().summary, header);
      for (const Parameter& parameter : op->parameters()) {
        text += fmt::format("| `{}` | {}{} |\n", declaration(parameter),
                            short_names(parameter.dtypes), parameter.confirmed ? "" : " †");
      }
    }
  }
  return text;
}

}  // namespace foothill::generate
