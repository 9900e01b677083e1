#include "diagnostics/call_site.h"

#include <backtrace.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "core/lifetime.h"

namespace foothill::diagnostics {
namespace {

// Enough for Foothill's own frames and then the client's.
constexpr size_t kMaxAddresses = 20;
constexpr size_t kMaxFrames = 6;

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

backtrace_state* new_backtrace_state() {
  backtrace_state* state = backtrace_create_state(nullptr, 1, ignore_error, nullptr);
  if (state == nullptr) throw std::bad_alloc();
  return state;
}

struct Sites {
  backtrace_state* const unwinder = new_backtrace_state();
  std::mutex mutex;
  std::map<std::vector<uintptr_t>, CallSite> by_addresses;
};

// libbacktrace knows only the modules that were loaded when it first read symbols.
class Symbols {
 public:
  backtrace_state* covering(const link_map* module) {
    if (!known_.contains(module)) {
      state_ = new_backtrace_state();
      for (const link_map* next = _r_debug.r_map; next != nullptr; next = next->l_next) {
        known_.insert(next);
      }
    }
    return state_;
  }

 private:
  backtrace_state* state_ = nullptr;
  std::set<const link_map*> known_;
};

// Without the parameters, which are long and add nothing to a line number.
std::string readable_name(const char* symbol) {
  if (symbol == nullptr) return "";
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  std::string name = demangled != nullptr ? demangled.get() : symbol;
  int depth = 0;
  for (size_t at = name.rfind(')'); at < name.size(); --at) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

bool is_named(std::string_view module, std::initializer_list<std::string_view> prefixes) {
  const std::string_view name = module.substr(module.rfind('/') + 1);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// One frame for each function that was inlined at the address, innermost first.
std::vector<Frame> frames_at(uintptr_t address, const char* module_name, const link_map* module) {
  backtrace_state* state = immortal<Symbols>().covering(module);
  std::vector<Frame> frames;
  const auto add = [](void* data, uintptr_t, const char* file, int line, const char* function) {
    static_cast<std::vector<Frame>*>(data)->push_back(
        {readable_name(function), file == nullptr ? "" : file, line});
    return 0;
  };
  backtrace_pcinfo(state, address, add, ignore_error, &frames);
  if (frames.empty()) frames.emplace_back();
  if (frames.back().function.empty()) {
    const auto name = [](void* data, uintptr_t, const char* symbol, uintptr_t, uintptr_t) {
      *static_cast<std::string*>(data) = readable_name(symbol);
    };
    backtrace_syminfo(state, address, name, ignore_error, &frames.back().function);
  }
  for (Frame& frame : frames) {
    frame.module = module_name;
    frame.offset = address - module->l_addr;
  }
  std::erase_if(frames, [](const Frame& frame) {
    return frame.file.starts_with("/usr/include/") || frame.function.starts_with("std::");
  });
  return frames;
}

std::vector<Frame> client_frames(const std::vector<uintptr_t>& addresses) {
  std::vector<Frame> frames;
  for (const uintptr_t address : addresses) {
    Dl_info found{};
    link_map* module = nullptr;
    if (dladdr1(std::bit_cast<void*>(address), &found, reinterpret_cast<void**>(&module),
                RTLD_DL_LINKMAP) == 0) {
      continue;
    }
    if (is_named(found.dli_fname, {"libfoothill_", "libascendcl.", "libnnopbase.", "libopapi"})) {
      // Past the client's frames, these belong to the thread that runs its callback.
      if (!frames.empty()) break;
    } else if (!is_named(found.dli_fname, {"libc.so", "libstdc++.", "linux-vdso."})) {
      for (Frame& frame : frames_at(address, found.dli_fname, module)) {
        if (frame.function == "_start") return frames;
        frames.push_back(std::move(frame));
        if (frames.size() == kMaxFrames || frames.back().function == "main") return frames;
      }
    }
  }
  return frames;
}

// Without the working folder, if it lies in that.
std::string_view from_here(std::string_view path) {
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + '/';
  return folder.size() > 1 && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

}  // namespace

std::string Frame::text() const {
  const std::string place = file.empty() ? fmt::format("{}+{:#x}", module, offset)
                                         : fmt::format("{}:{}", from_here(file), line);
  return function.empty() ? place : fmt::format("{} ({})", function, place);
}

const CallSite* CallSite::of_caller() {
  auto& sites = immortal<Sites>();
  std::vector<uintptr_t> addresses;
  addresses.reserve(kMaxAddresses);
  const auto add = [](void* data, uintptr_t address) {
    auto& all = *static_cast<std::vector<uintptr_t>*>(data);
    all.push_back(address);
    return static_cast<int>(all.size() == kMaxAddresses);
  };
  backtrace_simple(sites.unwinder, 0, add, ignore_error, &addresses);
  const std::scoped_lock lock(sites.mutex);
  return &sites.by_addresses.try_emplace(addresses, addresses).first->second;
}

const std::vector<Frame>& CallSite::frames() const {
  if (!frames_) frames_ = client_frames(addresses_);
  return *frames_;
}

const std::string& CallSite::key() const {
  if (key_.empty()) {
    for (const Frame& frame : frames()) key_ += frame.text() + '\n';
  }
  return key_;
}

}  // namespace foothill::diagnostics
