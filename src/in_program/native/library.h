// NVIDIA's libraries are loaded when they are needed, so that warpglass starts on a machine without them.
#pragma once

#include <dlfcn.h>

#include <string>

namespace wg::native {

// It stays loaded for good.
class Library {
 public:
  explicit Library(const std::string& name, int flags = 0) : handle_(dlopen(name.c_str(), RTLD_NOW | flags)) {}

  bool is_loaded() const { return handle_ != nullptr; }

  // Returns `missing` if the library lacks the function.
  template <class Function, class Status, class... Arguments>
  Status call(const char* name, Status missing, Arguments... arguments) const {
    auto* function = handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, name));
    return function == nullptr ? missing : function(arguments...);
  }

 private:
  void* handle_;
};

}  // namespace wg::native

// NVIDIA's headers turn many names into versioned ones, so the name is expanded before it becomes a string.
#define WG_NAME_OF(function) #function
#define WG_CALL(library, missing, function, ...) \
  (library).call<decltype(function)>(WG_NAME_OF(function), missing __VA_OPT__(, ) __VA_ARGS__)
