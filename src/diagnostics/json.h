#pragma once

#include <nlohmann/json.hpp>

namespace foothill::diagnostics {

using Json = nlohmann::ordered_json;

// The names of files and programs need not be UTF-8.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace foothill::diagnostics
