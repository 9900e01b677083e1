// The stand-in NVRTC checks the options and wraps the source. The stand-in driver compiles it.

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "control.h"
#include "image.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
  std::string source, log, cubin, ptx;
};

namespace {

constexpr std::array kArchitectures = {75, 80, 86, 89, 90, 100, 120};

// The host's compiler behaves as if these were given, so leaving one out must not go unnoticed.
constexpr std::array<std::string_view, 3> kRequiredOptions = {
    "--std=c++20", "--fmad=false", "--device-as-default-execution-space"};

std::atomic<int64_t> compilations = 0;

bool select_target(std::string_view option, stand_in::Image& image) {
  for (const int architecture : kArchitectures) {
    const bool is_ptx = option == fmt::format("--gpu-architecture=compute_{}", architecture);
    if (is_ptx || option == fmt::format("--gpu-architecture=sm_{}", architecture)) {
      image.is_ptx = is_ptx;
      image.architecture = architecture;
      return true;
    }
  }
  return false;
}

// Returns the complaints.
std::string read_options(std::span<const char* const> options, stand_in::Image& image) {
  std::string log;
  for (const std::string_view option : options) {
    if (std::ranges::count(kRequiredOptions, option) == 0 && !select_target(option, image)) {
      log += fmt::format("nvrtc: error: unsupported option {}\n", option);
    }
  }
  for (const std::string_view option : kRequiredOptions) {
    if (std::count(options.begin(), options.end(), option) != 1) {
      log += fmt::format("nvrtc: error: expected {} once\n", option);
    }
  }
  if (image.architecture == 0) log += "nvrtc: error: no supported --gpu-architecture\n";
  return log;
}

using Output = std::string _nvrtcProgram::*;

nvrtcResult get_size(nvrtcProgram program, Output output, size_t* size) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (size == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *size = (program->*output).size();
  return NVRTC_SUCCESS;
}

nvrtcResult get_bytes(nvrtcProgram program, Output output, char* bytes) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (bytes == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(program->*output, bytes);
  return NVRTC_SUCCESS;
}

}  // namespace

int64_t stand_in_compilations() { return compilations; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* nvrtcGetErrorString(nvrtcResult result) {
  static constexpr std::array kNames = {"NVRTC_SUCCESS",
                                        "NVRTC_ERROR_OUT_OF_MEMORY",
                                        "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
                                        "NVRTC_ERROR_INVALID_INPUT",
                                        "NVRTC_ERROR_INVALID_PROGRAM",
                                        "NVRTC_ERROR_INVALID_OPTION",
                                        "NVRTC_ERROR_COMPILATION"};
  return result < kNames.size() ? kNames[result] : "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *major = 13;
  *minor = 0;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  if (count == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *count = kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  if (architectures == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int header_count, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || header_count != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{.source = source, .log = {'\0'}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (program == nullptr || *program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (count < 0 || (count > 0 && options == nullptr)) return NVRTC_ERROR_INVALID_INPUT;
  stand_in::Image image{.source = program->source};
  const std::string complaints = read_options({options, options + count}, image);
  *program = {.source = image.source, .log = complaints + '\0'};
  if (!complaints.empty()) return NVRTC_ERROR_INVALID_OPTION;

  // A virtual architecture has no CUBIN; a real one has both.
  if (!image.is_ptx) program->cubin = image.pack();
  image.is_ptx = true;
  program->ptx = image.pack();
  ++compilations;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return get_size(program, &_nvrtcProgram::log, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return get_bytes(program, &_nvrtcProgram::log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return get_size(program, &_nvrtcProgram::cubin, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return get_bytes(program, &_nvrtcProgram::cubin, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return get_size(program, &_nvrtcProgram::ptx, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  return get_bytes(program, &_nvrtcProgram::ptx, ptx);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
