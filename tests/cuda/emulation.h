// What the tests of the CUDA back end share. Each needs a process of its own, as CTest gives it,
// since the driver starts only once.
#pragma once

#include <filesystem>
#include <functional>

#include "cuda/stand_in/control.h"
#include "runtime/helpers.h"

namespace foothill::test {

// Loads the stand-in driver, and returns `settings` with those that put Foothill on it.
Variables on_stand_in(Variables settings = {});

void* find_stand_in_symbol(const char* name);
#define STAND_IN(function) reinterpret_cast<decltype(&(function))>(find_stand_in_symbol(#function))

// The GPUs do no work while this lives.
class Pause {
 public:
  Pause() { STAND_IN(stand_in_pause)(); }
  ~Pause() { resume_(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  void (*resume_)() = STAND_IN(stand_in_resume);
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  std::filesystem::path path;
};

struct Strided {
  aclDataType type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;
};
aclTensor* describe(const Strided& view, void* data);
aclnnStatus queue_sub(aclTensor* out, aclTensor* self, aclTensor* other, aclrtStream stream);

}  // namespace foothill::test
