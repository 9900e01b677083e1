#pragma once

#include <dlfcn.h>

#include <string>

#include "core/error.h"

namespace foothill::cuda {

// A shared library that is loaded at run time and stays.
class Library {
 public:
  explicit Library(std::string path)
      : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) failure_ = dlerror();
  }

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
  // The loader's words for why it is not.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (function == nullptr) {
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
           "{} lacks {}, so it is not the library of CUDA 12 or later.", path_, symbol);
    }
  }

 private:
  std::string path_;
  void* handle_;
  std::string failure_;
};

}  // namespace foothill::cuda
