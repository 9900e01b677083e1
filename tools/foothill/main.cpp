// The foothill command.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "backend/cuda/backend.h"
#include "core/operator.h"
#include "core/text.h"
#include "runtime/identity.h"
#include "runtime/platform.h"

namespace foothill {
namespace {

void print_info() {
  const runtime::Platform& platform = runtime::platform();
  const Chip& chip = *platform.settings.chip;
  const auto print = [](std::string_view name, const auto& value) {
    fmt::print("{:<17}{}\n", fmt::format("{}:", name), value);
  };
  print("version", fmt::format("Foothill {} (reports CANN {})", runtime::foothill_version(),
                               runtime::package_version(ACL_PKG_NAME_CANN).version));
  print("chip", fmt::format("{} ({})", chip.name, chip.family.name));
  print("devices", platform.device_count());
  std::vector<std::string> sizes;
  for (const auto& device : platform.backend->devices())
    sizes.push_back(format_bytes(device.memory));
  if (std::ranges::adjacent_find(sizes, std::not_equal_to()) == sizes.end())
    sizes.resize(1, "none");
  print("device memory", fmt::to_string(fmt::join(sizes, ", ")));
  for (const auto& [name, value] : platform.backend->describe()) print(name, value);
  for (const auto& [name, value] : cuda::describe_gpus()) print(name, value);
}

void print_operators() {
  const Chip& chip = *runtime::platform().settings.chip;
  fmt::print("Operators and their dtypes on {}\n", chip.name);
  for (const Operator* op : all_operators()) {
    fmt::print("\n{}: {}\n", op->signature().name, op->signature().summary);
    for (const Parameter& parameter : op->parameters()) {
      fmt::print("  {:<8} {}\n", parameter.name,
                 parameter.has_dtypes() ? short_names(chip.family.supported(parameter.dtypes))
                                        : std::string(c_name(parameter.type)));
    }
  }
}

void print_operators_as_json() {
  const Chip& chip = *runtime::platform().settings.chip;
  nlohmann::ordered_json operators;
  for (const Operator* op : all_operators()) {
    auto& entry = operators[op->signature().name];
    entry = {{"header", op->signature().header}, {"summary", op->signature().summary}};
    for (const Parameter& parameter : op->parameters()) {
      std::vector<std::string_view> dtypes;
      chip.family.supported(parameter.dtypes).for_each([&](DType type) {
        dtypes.push_back(info(type).short_name);
      });
      entry["parameters"].push_back({{"name", parameter.name},
                                     {"type", c_name(parameter.type)},
                                     {"dtypes", dtypes},
                                     {"read", parameter.is_read()},
                                     {"written", parameter.is_written()},
                                     {"optional", parameter.is_optional},
                                     {"like_first", parameter.has_first_dtype},
                                     {"unused", parameter.ignored}});
    }
  }
  std::cout << operators.dump(2) << '\n';
}

int run(int argc, char** argv) {
  CLI::App app("Foothill runs Ascend programs without an NPU.", "foothill");
  app.set_version_flag("--version", std::string(runtime::foothill_version()));
  app.add_subcommand("info", "Show the version, chip, devices, back end and GPUs")
      ->callback(print_info);
  bool as_json = false;
  app.add_subcommand("ops", "List the operators and the dtypes that they take on this chip")
      ->callback([&] { as_json ? print_operators_as_json() : print_operators(); })
      ->add_flag("--json", as_json, "For programs");
  app.require_subcommand(0, 1);
  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) std::cout << app.help();
  return 0;
}

}  // namespace
}  // namespace foothill

int main(int argc, char** argv) try {
  return foothill::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "foothill: " << error.what() << '\n';
  return 1;
}
