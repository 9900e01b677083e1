#include "cuda/emulation.h"

#include <dlfcn.h>

#include "aclnnop/aclnn_sub.h"

namespace foothill::test {
namespace {

// Once it is loaded, Foothill's request for its bare name finds it too.
void* stand_in_library(const char* name) {
  void* library = dlopen((std::string(STAND_IN_FOLDER "/") + name).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

}  // namespace

Variables on_stand_in(Variables settings) {
  stand_in_library("libcuda.so.1");
  settings.insert({{"FOOTHILL_DEVICE", "cuda"},
                   {"FOOTHILL_NVRTC", STAND_IN_FOLDER},
                   {"FOOTHILL_KERNEL_CACHE", "off"}});
  return settings;
}

void* find_stand_in_symbol(const char* name) {
  void* symbol = dlsym(stand_in_library("libcuda.so.1"), name);
  return symbol != nullptr ? symbol : dlsym(stand_in_library("libnvrtc.so.13"), name);
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "foothill test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder");
  path = pattern;
}

std::vector<std::filesystem::path> TemporaryFolder::files() const {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file()) found.push_back(entry.path());
  }
  return found;
}

aclTensor* describe(const Strided& view, void* data) {
  const int64_t storage = 1;
  return aclCreateTensor(view.shape.data(), view.shape.size(), view.type, view.strides.data(),
                         view.offset, ACL_FORMAT_ND, &storage, 1, data);
}

aclnnStatus queue_sub(aclTensor* out, aclTensor* self, aclTensor* other, aclrtStream stream) {
  int64_t one = 1;
  aclScalar* alpha = aclCreateScalar(&one, ACL_INT64);
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  EXPECT_OK(aclnnSubGetWorkspaceSize(self, other, alpha, out, &size, &executor));
  aclDestroyScalar(alpha);
  return aclnnSub(nullptr, size, executor, stream);
}

}  // namespace foothill::test
