// Running programs, and the launcher, from a test.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "diagnostics/program.h"

namespace foothill::test {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

inline constexpr int kFound = 66;

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

// Each test has an empty folder, in which its programs run.
class Launcher : public testing::Test {
 protected:
  Launcher();
  ~Launcher() override;

  // `environment` is added to the test's own.
  [[nodiscard]] Outcome run(const Words& command, const Words& environment = {}) const;
  // Under `foothill check`. The report is then in findings().
  [[nodiscard]] Outcome check(const Words& command, const Words& options = {},
                              const Words& environment = {}) const;

  [[nodiscard]] std::string read(const std::string& file) const;
  [[nodiscard]] Json findings() const { return Json::parse(read("report.json")).at("findings"); }

  std::filesystem::path folder_;
};

Words program(const std::string& name, const std::string& argument = "");
Words operator+(Words first, const Words& second);

}  // namespace foothill::test
