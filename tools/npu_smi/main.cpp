// npu-smi info, for build scripts that detect the chip. They take the third field of line 7.
#include <cstdlib>
#include <iostream>

#include "runtime/identity.h"
#include "runtime/platform.h"

namespace foothill {
namespace {

void print_row(std::string_view left, std::string_view middle, std::string_view right) {
  fmt::print("| {:<26}| {:<14}| {:<51}|\n", left, middle, right);
}

void print_rule(char stroke) {
  fmt::print("+{}+{}+{}+\n", std::string(27, stroke), std::string(15, stroke),
             std::string(52, stroke));
}

void print_table() {
  // The driver's tool shows what is installed, whatever a program may see.
  unsetenv("ASCEND_RT_VISIBLE_DEVICES");
  const runtime::Platform& platform = runtime::platform();
  std::string_view chip = platform.settings.chip->name;
  chip.remove_prefix(std::string_view("Ascend").size());

  fmt::print("+{:-<96}+\n", "");
  fmt::print("| {:<33}{:<62}|\n", "npu-smi (Foothill, not an NPU)",
             fmt::format("Version: {}", runtime::foothill_version()));
  print_rule('-');
  print_row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)");
  print_row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)");
  print_rule('=');
  // There are no sensors. Each process has devices of its own, and so starts with all their memory.
  for (const Backend::Device& device : platform.backend->devices()) {
    print_row(fmt::format("{:<6}{}", device.physical, chip), "OK",
              "NA          NA                0    / 0");
    print_row("0", "NA",
              fmt::format("NA          0    / 0          0    / {}", device.memory >> 20));
    print_rule('=');
  }
}

}  // namespace
}  // namespace foothill

int main(int argc, char** argv) try {
  if (argc != 2 || std::string_view(argv[1]) != "info") {
    std::cerr << "npu-smi: this is Foothill's stand-in, which has only `npu-smi info`, without "
                 "options. `foothill info` tells more.\n";
    return 2;
  }
  foothill::print_table();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "npu-smi: " << error.what() << '\n';
  return 1;
}
