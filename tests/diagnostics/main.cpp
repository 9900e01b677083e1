// Runs one program, or the tests. Each FAULT becomes a test.
#include <fstream>

#include "diagnostics/process.h"

namespace foothill::test {
namespace {

std::string source_line(const Json& frame) {
  std::ifstream file(frame.at("file").get<std::string>());
  std::string line;
  for (int left = frame.at("line"); left > 0; --left) std::getline(file, line);
  return line;
}

class Twins : public Launcher {
 public:
  Twins(std::string name, Fault fault) : name_(std::move(name)), fault_(std::move(fault)) {}

 private:
  void TestBody() override {
    const Outcome mended = check(program(name_, "mended"), fault_.options, fault_.environment);
    EXPECT_EQ(mended.status, 0);
    EXPECT_EQ(mended.err, "foothill check: no findings.\n");

    const Outcome faulty = check(program(name_), fault_.options, fault_.environment);
    SCOPED_TRACE(faulty.err);
    EXPECT_EQ(faulty.status, kFound);
    EXPECT_THAT(faulty.err, testing::StartsWith("foothill: " + fault_.kind + ": "));
    EXPECT_THAT(faulty.err, HasSubstr("\n  to mend: "));
    EXPECT_THAT(faulty.err, Not(HasSubstr("the program has failed")));
    for (const std::string& words : fault_.says) EXPECT_THAT(faulty.err, HasSubstr(words));
    const Json all = findings();
    ASSERT_EQ(all.size(), 1U);
    EXPECT_FALSE(all[0].at("places").empty());
    for (const Json& place : all[0].at("places")) expect_marked(place, faulty.err);

    const Words without = fault_.options + Words{"--disable", fault_.kind};
    EXPECT_THAT(check(program(name_), without, fault_.environment).err,
                Not(HasSubstr("foothill: " + fault_.kind)));
  }

  static void expect_marked(const Json& place, const std::string& text) {
    const std::string role = place.at("role");
    for (const Json& frame : place.at("frames")) {
      const std::string line = source_line(frame);
      if (line.find(role, line.find("//")) == std::string::npos) continue;
      EXPECT_THAT(text,
                  HasSubstr(frame.at("file").get<std::string>() + ':' + frame.at("line").dump()));
      return;
    }
    ADD_FAILURE() << "no line of the place is marked \"" << role << '"';
  }

  std::string name_;
  Fault fault_;
};

void run_program(const std::string& name, const std::string& argument) {
  ok(aclInit(nullptr));
  ok(aclrtSetDevice(0));
  programs().at(name)(argument);
  ok(aclrtSynchronizeDevice());
}

}  // namespace
}  // namespace foothill::test

int main(int argc, char** argv) try {
  using namespace foothill::test;
  if (argc == 4 && std::string_view(argv[1]) == "--program") {
    run_program(argv[2], argv[3]);
    return 0;
  }
  testing::InitGoogleMock(&argc, argv);
  for (const auto& entry : faults()) {
    testing::RegisterTest("Fault", entry.first.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [&]() -> Launcher* { return new Twins(entry.first, entry.second); });
  }
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
