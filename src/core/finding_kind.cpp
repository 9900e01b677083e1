#include "core/finding_kind.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "core/text.h"

namespace foothill {

FindingKinds::Bits FindingKinds::parse(std::string_view list) {
  Bits bits;
  while (!list.empty()) {
    const std::string_view typed = list.substr(0, list.find_first_of(", \t\r\n"));
    list.remove_prefix(std::min(list.size(), typed.size() + 1));
    std::string name(typed);
    std::ranges::replace(name, '_', '-');
    if (equal_ignoring_case(name, "uninitialized")) name = name_of(FindingKind::uninitialised);
    const auto* const found = std::ranges::find_if(kFindingKindNames, [&](std::string_view known) {
      return equal_ignoring_case(name, known);
    });
    if (found != kFindingKindNames.end()) {
      bits.set(found - kFindingKindNames.begin());
    } else if (equal_ignoring_case(name, "all")) {
      bits.set();
    } else if (!name.empty()) {
      fail(ACL_ERROR_INVALID_PARAM, "\"{}\" is no kind of finding. The kinds are {} and all.",
           typed, fmt::to_string(fmt::join(kFindingKindNames, ", ")));
    }
  }
  return bits;
}

FindingKinds FindingKinds::choose(std::string_view enable, std::string_view disable) {
  constexpr Bits kDefault((1U << static_cast<unsigned>(FindingKind::alignment)) - 1);
  const Bits enabled = parse(enable);
  const Bits disabled = parse(disable);
  FindingKinds kinds;
  kinds.bits_ = disabled.all() ? enabled : (kDefault | enabled) & ~disabled;
  return kinds;
}

}  // namespace foothill
