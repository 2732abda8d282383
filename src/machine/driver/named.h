// Objects that the program names by a handle, wherever they are owned.
#pragma once

#include <unordered_map>

#include "machine/driver/error.h"

namespace wg::driver {

// A number that is never reused, so a stale handle is always caught. It is far from any address, and from the streams
// that have fixed handles.
inline void* next_handle() {
  static u64 last = 0x0c0d'a000'0000;
  return pointer_to(last += 16);
}

template <class T>
class Named {
 public:
  Named(const Named&) = delete;
  Named& operator=(const Named&) = delete;

  // Null if there is none.
  static T* find(const void* handle) {
    const auto found = living().find(handle);
    return found == living().end() ? nullptr : static_cast<T*>(found->second);
  }
  static T& at(const void* handle) {
    T* object = find(handle);
    if (object == nullptr) throw Error(cudaErrorInvalidValue);
    return *object;
  }

  template <class Handle = void*>
  Handle handle() const {
    return static_cast<Handle>(handle_);
  }

 protected:
  Named() { living()[handle_] = this; }
  ~Named() { living().erase(handle_); }

 private:
  static std::unordered_map<const void*, Named*>& living() {
    static auto* const objects = new std::unordered_map<const void*, Named*>;
    return *objects;
  }

  void* handle_ = next_handle();
};

}  // namespace wg::driver
