#include <fmt/core.h>

#include "generate.h"
#include "ops/definition.h"

namespace foothill::generate {
namespace {

constexpr std::string_view kIntroduction = R"(# Operator reference

<!-- Generated from src/ops/ by `make docs`. -->

Each operator is a pair of calls. The table gives the parameters that differ, in order, and its header is
under `aclnnop/`.

```c
aclnnStatus aclnnXxxGetWorkspaceSize(/* parameters */, uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnXxx(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);
```

[Semantics](semantics.md) covers promotion, broadcasting, overlap, refusals and the corner cases of the pointwise
operators, and [another page](routines.md) those that are marked *CPU only*.

The lists are those of Atlas A2 and A3 chips. The other families lack `bf16`; `foothill ops` prints the
lists for the chip in use. A list marked † could not be confirmed in Huawei's manuals, so an NPU may accept less.
`s` is a signed integer, `u` an unsigned one, and `c32` is a pair of `f16`. *ints* stands for u8 s8 s16 s32 s64, and
*floats* for f16 bf16 f32 f64.

*not 910*, *310P* and *310B* mark the operators that the manuals do not list for Atlas training, Atlas inference and
Atlas 200I/500 A2 [chips](settings.md#chips). They run under those names too, and [`foothill check`](diagnostics.md) reports it.

| Operator and header | Computes | Parameters |
|---|---|---|
)";

std::string abbreviated(DTypeSet types) {
  std::string text = short_names(types);
  for (const auto& [group, name] :
       {std::pair{ops::kIntegers, "*ints*"}, {ops::kFloats, "*floats*"}}) {
    const std::string members = short_names(group);
    if (const size_t at = text.find(members); at != std::string::npos) {
      text.replace(at, members.size(), name);
    }
  }
  return text;
}

std::string rules_of(const Parameter& parameter, const Parameter& first) {
  if (parameter.is_left_out) return ": not supported, must be null";
  if (!parameter.has_dtypes()) return parameter.is_optional ? ": may be null" : "";
  if (parameter.ignored) return ": unused";
  return fmt::format(": {}{}{}",
                     parameter.has_first_dtype
                         ? fmt::format("as `{}`", first.name)
                         : abbreviated(parameter.dtypes) + (parameter.takes_int4 ? " s4" : ""),
                     parameter.confirmed ? "" : " †", parameter.is_optional ? ", or null" : "");
}

// Neighbours with the same rules share a line.
std::string parameters_of(const Operator& op) {
  const std::vector<Parameter>& all = op.parameters();
  std::string text;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string rules = rules_of(all[i], all[0]);
    const bool is_last = i + 1 == all.size();
    text += fmt::format("`{}`", declaration(all[i]));
    text +=
        !is_last && rules == rules_of(all[i + 1], all[0]) ? ", " : rules + (is_last ? "" : "<br>");
  }
  return text;
}

std::string chips_left_out(const Operator& op) {
  std::string names;
  for (const auto& [product, name] :
       {std::pair{kTraining, "910"}, {kInference, "310P"}, {k200I, "310B"}}) {
    if ((op.signature().not_listed_for & product) == 0) continue;
    names += fmt::format("{}{}", names.empty() ? "<br>not " : ", ", name);
  }
  return names;
}

std::string notes_of(const Operator& op) {
  const Operator::Signature& signature = op.signature();
  return signature.is_pointwise ? ""
                                : fmt::format("<br>CPU only.{}{}",
                                              signature.notes.empty() ? "" : " ", signature.notes);
}

// A bar would end the cell.
std::string for_table(std::string_view code) {
  std::string text;
  for (const char letter : code)
    text += letter == '|' ? std::string("\\|") : std::string(1, letter);
  return text;
}

}  // namespace

std::string reference() {
  std::string text(kIntroduction);
  for (const auto& [header, operators] : operators_by_header()) {
    for (const Operator* op : operators) {
      text += fmt::format("| **{}**<br>{}{} | `{}`{} | {} |\n", op->signature().name, header,
                          chips_left_out(*op), for_table(op->signature().summary), notes_of(*op),
                          parameters_of(*op));
    }
  }
  return text;
}

}  // namespace foothill::generate
