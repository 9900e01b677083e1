// A step of the build: foothill_generate headers FOLDER | entry-points FILE | reference FILE
#include <filesystem>
#include <fstream>
#include <iostream>

#include "generate.h"

namespace {

void write(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream file(path);
  if (!(file << text << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

void generate(std::string_view what, const std::filesystem::path& where) {
  using namespace foothill::generate;
  if (what == "headers") {
    for (const auto& [path, text] : headers()) write(where / path, text);
  } else if (what == "entry-points") {
    write(where, entry_points());
  } else if (what == "reference") {
    write(where, reference());
  } else {
    throw std::runtime_error("the first argument must be headers, entry-points or reference");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("expected what to generate, and where");
  generate(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "foothill_generate: " << error.what() << '\n';
  return 1;
}
