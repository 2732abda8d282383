// What the program's handles stand for.
#pragma once

#include <memory>
#include <unordered_map>

#include "machine/driver/named.h"

namespace wg::api {

template <class T>
class Handles {
 public:
  template <class Handle>
  Handle add(std::shared_ptr<T> object) {
    return static_cast<Handle>(add_at(driver::next_handle(), std::move(object)));
  }
  // For objects that the program names by an address of its own.
  void* add_at(const void* key, std::shared_ptr<T> object) {
    objects_[key] = std::move(object);
    return const_cast<void*>(key);
  }

  std::shared_ptr<T> find(const void* handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }
  std::shared_ptr<T> get(const void* handle, driver::Status otherwise = cudaErrorInvalidResourceHandle) const {
    std::shared_ptr<T> object = find(handle);
    driver::require(object != nullptr, otherwise);
    return object;
  }

  void remove(const void* handle, driver::Status otherwise = cudaErrorInvalidResourceHandle) {
    driver::require(!objects_.extract(handle).empty(), otherwise);
  }
  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(objects_, [&](const auto& entry) { return predicate(*entry.second); });
  }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  std::unordered_map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace wg::api
