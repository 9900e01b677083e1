#include "module.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "stand_in_toolchain.h"

namespace stand_in {
namespace {

// From here on, optimising saves more time than it takes.
constexpr uint64_t kThreadsWorthOptimising = 2'000'000;

// 48 KiB, and the linker's padding.
constexpr ptrdiff_t kMaxSharedBytes = (48 << 10) + 64;

constexpr std::array kFlags = {"-std=c++20",
                               "-w",
                               "-pipe",
                               "-shared",
                               "-fPIC",
                               "-nostdinc",
                               "-nostdlib",
                               "-ffp-contract=off",
                               "-fno-strict-aliasing",
                               "-fno-exceptions",
                               "-fno-rtti",
                               "-fno-threadsafe-statics",
                               "-fno-stack-protector",
                               "-fno-asynchronous-unwind-tables",
                               "-fno-use-linker-plugin",
                               "-fvisibility=hidden",
                               "-Wl,-s,-z,norelro,-z,noseparate-code"};

bool run_compiler(std::vector<const char*> command) {
  command.push_back(nullptr);
  // Not the client's environment, which may preload a sanitiser or lack a PATH.
  const std::array<const char*, 2> environment = {kCompilerEnvironment, nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char**>(command.data()),
                  const_cast<char**>(environment.data())) != 0) {
    return false;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

bool write_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) return false;
  std::fputs(text.c_str(), file);
  return std::fclose(file) == 0;
}

// Gives the path of the shared object, which appears in the cache whole or not at all.
std::string compile(const std::string& program, const char* optimisation) {
  std::vector<const char*> command = {kCompiler, optimisation};
  command.insert(command.end(), kFlags.begin(), kFlags.end());
  std::string key = program + kCompilerVersion;
  for (const char* word : command) key += word;
  std::string path = fmt::format("{}/{:016x}.so", kCacheFolder, std::hash<std::string>{}(key));
  if (access(path.c_str(), R_OK) == 0) return path;

  mkdir(kCacheFolder, 0777);
  const std::string draft = fmt::format("{}.{}", path, gettid());
  const std::string source = draft + ".cpp";
  command.insert(command.end(), {source.c_str(), "-o", draft.c_str()});
  if (!write_file(source, program) || !run_compiler(command) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    throw Refusal{CUDA_ERROR_INVALID_IMAGE, fmt::format("cannot compile {}", source)};
  }
  std::remove(source.c_str());
  return path;
}

const KernelInfo* load(const std::string& program, const char* optimisation) {
  void* library = dlopen(compile(program, optimisation).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, "kernel_info") : nullptr;
  if (symbol == nullptr) throw Refusal{CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, dlerror()};
  return static_cast<const KernelInfo*>(symbol);
}

}  // namespace

// The source ends in `__launch_bounds__(bounds) entry(...) {...}`.
Module::Module(Context& owner, const std::string& source) : context(&owner) {
  const size_t open = source.find('(', source.rfind("__launch_bounds__"));
  require(open != std::string::npos, CUDA_ERROR_INVALID_IMAGE, "no entry has __launch_bounds__");
  size_t end = open + 1;
  for (int depth = 1; depth > 0 && end < source.size(); ++end) {
    depth += (source[end] == '(') - (source[end] == ')');
  }
  entry_ = source.substr(end, source.find('(', end) - end);
  std::erase_if(entry_, [](char letter) { return letter == ' ' || letter == '\n'; });

  program_ =
      fmt::format("{}#line 1 \"{}.cu\"\n{}\nnamespace foothill {{ STAND_IN_EXPORT({}, {}) }}\n",
                  kPrelude, entry_, source, entry_, source.substr(open + 1, end - open - 2));
  plain_ = load(program_, "-O0");
  require(plain_->shared_end - plain_->shared_begin <= kMaxSharedBytes, CUDA_ERROR_INVALID_IMAGE,
          "static shared memory is limited to 48 KiB");
}

const KernelInfo& Module::kernel(uint64_t threads) {
  if (threads < kThreadsWorthOptimising) return *plain_;
  const std::lock_guard lock(mutex_);
  if (optimised_ == nullptr) optimised_ = load(program_, "-O2");
  return *optimised_;
}

}  // namespace stand_in
