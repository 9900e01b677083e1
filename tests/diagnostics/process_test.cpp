// Programs that exec, load libraries or handle signals under the checker and the tracer.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "diagnostics/process.h"

namespace foothill::test {
namespace {

// A program that hangs dies of SIGALRM.
constexpr unsigned kSecondsUntilHung = 120;

void commit_a_fault() { RUN(aclnnInplaceNeg, nullptr, tensor(on_device(2), {2})); }

PROGRAM(faults_and_then_execs) {
  commit_a_fault();
  execl("/proc/self/exe", "next", "--program", "ends_with", "0", nullptr);
}

TEST_F(Launcher, KeepsTheFindingsFromBeforeAnExec) {
  EXPECT_EQ(check(program("faults_and_then_execs")).status, kFound);
  EXPECT_EQ(findings().size(), 1U);
}

TEST_F(Launcher, AChildMayOutliveIt) {
  std::string report = check({"printenv", "FOOTHILL_CHECK_REPORT"}).out;
  report.pop_back();
  const Outcome late =
      run(program("ends_with", "0"), {"FOOTHILL_CHECK=1", "FOOTHILL_CHECK_REPORT=" + report});
  EXPECT_EQ(late.status, 0) << late.err;
}

// Both signals come from a write that the tool makes while it holds its mutex.
PROGRAM(exits_from_a_signal_handler) {
  alarm(kSecondsUntilHung);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, std::exit);
  if (argument == "checker") {
    std::array<int, 2> ends{};
    require(pipe(ends.data()) == 0, "there is a pipe");
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    commit_a_fault();
  } else {
    const rlimit nothing{};
    setrlimit(RLIMIT_FSIZE, &nothing);
    ok(aclrtSynchronizeStream(nullptr));
  }
  _exit(1);
}

TEST_F(Launcher, ASignalHandlerMayExit) {
  EXPECT_EQ(run(program("exits_from_a_signal_handler", "checker"), {"FOOTHILL_CHECK=1"}).status,
            kFound);
  EXPECT_EQ(run(Words{FOOTHILL_COMMAND, "trace"} + program("exits_from_a_signal_handler")).status,
            SIGXFSZ);
}

// While it waits to read the pipe, dlopen holds the lock that it holds during a constructor.
PROGRAM(faults_during_a_dlopen) {
  alarm(kSecondsUntilHung);
  float* x = on_device_with({1});
  require(mkfifo("library", 0600) == 0, "there is a named pipe");
  const std::jthread loader([] { dlopen("./library", RTLD_NOW); });
  const int library = open("library", O_WRONLY);
  download(x, 2);
  close(library);
}

TEST_F(Launcher, AFindingDoesNotWaitForTheLoader) {
  EXPECT_EQ(run(program("faults_during_a_dlopen"), {"FOOTHILL_CHECK=1"}).status, kFound);
}

int recurse(int depth) {
  const volatile int kept = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + kept;
}

PROGRAM(handles_its_stack_overflow) {
  static std::array<char, 32 << 10> room;
  const stack_t stack{room.data(), 0, room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = _exit;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  const rlimit small{1 << 20, 1 << 20};
  setrlimit(RLIMIT_STACK, &small);
  require(*static_cast<volatile float*>(on_device_with({1})) == 1, "the host's access goes on");
  recurse(0);
}

TEST_F(Launcher, LeavesAStackOverflowToTheProgramsHandler) {
  const Outcome outcome = run(program("handles_its_stack_overflow"), {"FOOTHILL_CHECK=1"});
  EXPECT_EQ(outcome.status, SIGSEGV);
  EXPECT_THAT(outcome.err, HasSubstr("foothill: host-access: "));
}

PROGRAM(signals_the_launcher) {
  alarm(kSecondsUntilHung);
  const int signal = std::stoi(argument);
  std::signal(signal, _exit);
  kill(getppid(), signal);
  while (true) pause();
}

TEST_F(Launcher, PassesSignalsOn) {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGTERM}) {
    EXPECT_EQ(check(program("signals_the_launcher", std::to_string(signal))).status, signal);
  }
}

PROGRAM(is_interrupted) {
  commit_a_fault();
  std::signal(SIGINT, SIG_DFL);
  raise(SIGINT);
}

TEST_F(Launcher, DiesOfAnInterruptOnceItsFilesAreComplete) {
  EXPECT_EQ(check(program("is_interrupted")).status, -SIGINT);
  EXPECT_EQ(findings().size(), 1U);
  EXPECT_EQ(run(Words{FOOTHILL_COMMAND, "trace"} + program("is_interrupted")).status, -SIGINT);
  EXPECT_TRUE(Json::accept(read("foothill-trace.json")));
  EXPECT_EQ(check(program("ends_with", "130")).status, 130);
}

TEST_F(Launcher, ReplacesATimelineOnlyIfTheProgramStarts) {
  const Words trace{FOOTHILL_COMMAND, "trace", "-o", "old.json"};
  std::ofstream(folder_ / "old.json") << "old";
  EXPECT_EQ(run(trace + Words{"./none"}).status, 127);
  EXPECT_EQ(read("old.json"), "old");
  EXPECT_EQ(run(trace + Words{"true"}).status, 0);
  EXPECT_TRUE(Json::accept(read("old.json")));
  EXPECT_THAT(run({"ls", "-A"}).out, Not(HasSubstr(".foothill")));
}

TEST_F(Launcher, KeepsItsReportFromTheProgram) {
  EXPECT_THAT(check({"ls", "-l", "/proc/self/fd/"}).out, Not(HasSubstr("report.json")));
}

}  // namespace
}  // namespace foothill::test
