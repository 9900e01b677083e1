// The texts that follow from the operators' definitions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/operator.h"

namespace foothill::generate {

// By the name of their header, each operator before its in-place twin.
std::map<std::string_view, std::vector<const Operator*>> operators_by_header();

// Such as "const aclTensor* self".
std::string declaration(const Parameter& parameter);

// By path below the include folder.
std::map<std::string, std::string> headers();
std::string entry_points();
std::string reference();

}  // namespace foothill::generate
