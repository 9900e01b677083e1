#include "runtime/config.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/settings.h"
#include "core/text.h"

namespace foothill::runtime {
namespace {

using Json = nlohmann::json;

constexpr uintmax_t kMaxFileBytes = 10 << 20;
constexpr int kMaxNesting = 10;  // Of objects, and of arrays.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

Json parse_file(const char* path) {
  std::error_code problem;
  const uintmax_t size = std::filesystem::file_size(path, problem);
  std::ifstream file;
  if (!problem) file.open(path);
  if (!problem && !file) problem.assign(errno, std::generic_category());
  if (problem) {
    fail(ACL_ERROR_INVALID_FILE, "the configuration file {} cannot be read: {}.", path,
         problem.message());
  }
  if (size > kMaxFileBytes) {
    fail(ACL_ERROR_INVALID_FILE_SIZE, "{} has {} bytes, but at most {} are allowed.", path, size,
         kMaxFileBytes);
  }
  const std::string content(std::istreambuf_iterator<char>(file), {});
  std::string_view text = content;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (trim(text).empty()) return Json::object();

  int objects = 0;
  int arrays = 0;
  const auto limit_nesting = [&](int /*depth*/, Json::parse_event_t event, const Json& /*value*/) {
    using enum Json::parse_event_t;
    objects += int{event == object_start} - int{event == object_end};
    arrays += int{event == array_start} - int{event == array_end};
    if (objects > kMaxNesting || arrays > kMaxNesting) {
      fail(ACL_ERROR_PARSE_FILE, "{} nests more than {} levels deep.", path, kMaxNesting);
    }
    return true;
  };
  try {
    return Json::parse(text, limit_nesting, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    fail(ACL_ERROR_PARSE_FILE, "{} is not JSON in UTF-8: {}", path, error.what());
  }
}

const Json* find_key(const Json& object, std::string_view wanted) {
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (equal_ignoring_case(trim(key), wanted)) return &value;
  }
  return nullptr;
}

// The manuals put numbers in quotes; people also write them bare.
std::optional<int> read_number(const Json& object, const char* key, int high, const char* path) {
  const Json* value = find_key(object, key);
  if (value == nullptr) return {};
  const auto number =
      parse_integer(value->is_string() ? value->get<std::string>() : value->dump(), 0, high);
  if (!number) {
    fail(ACL_ERROR_INVALID_PARAM, "{} in {} is {}, but must be a whole number from 0 to {}.", key,
         path, value->dump(), high);
  }
  return number;
}

}  // namespace

Config Config::read(const char* path) {
  if (path == nullptr || *path == '\0') return {};
  const Json root = parse_file(path);
  if (!root.is_object()) {
    fail(ACL_ERROR_PARSE_FILE, "{} holds a JSON {}, but must hold an object, such as {{}}.", path,
         root.type_name());
  }
  Config config;
  config.shared_messages = read_number(root, "err_msg_mode", 1, path) == 1;
  if (const Json* device = find_key(root, "defaultDevice")) {
    if (!device->is_object()) {
      fail(ACL_ERROR_INVALID_PARAM,
           R"(defaultDevice in {} is {}, but must be an object such as {{"default_device": "0"}}.)",
           path, device->dump());
    }
    config.default_device = read_number(*device, "default_device", kMaxDevices - 1, path);
  }
  return config;
}

}  // namespace foothill::runtime
