#include "diagnostics/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

namespace foothill::test {

Launcher::Launcher() {
  std::string name = testing::TempDir() + "foothill test-XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
}

Launcher::~Launcher() { std::filesystem::remove_all(folder_); }

Outcome Launcher::run(const Words& command, const Words& environment) const {
  Words words = Words{"env"} + environment + command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, 1, "out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, "err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  EXPECT_EQ(posix_spawnp(&child, "env", &actions, nullptr, arguments.data(), environ), 0);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("out"), read("err")};
}

Outcome Launcher::check(const Words& command, const Words& options,
                        const Words& environment) const {
  return run(Words{FOOTHILL_COMMAND, "check", "--report", "report.json"} + options + command,
             environment);
}

std::string Launcher::read(const std::string& file) const {
  std::ifstream stream(folder_ / file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

Words program(const std::string& name, const std::string& argument) {
  return {std::filesystem::canonical("/proc/self/exe"), "--program", name, argument};
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace foothill::test
