// Carries plain structures through the spool. Writer and reader are of one release, so the format has no version.
//
// A structure that holds strings or vectors lists its members in `fields(visit)`.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/bits.h"

namespace wg::records {

class Packer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
      put(static_cast<u32>(value.size()));
      for (const auto& element : value) put(element);
    } else {
      const_cast<T&>(value).fields(*this);
    }
  }

  std::string bytes_;
};

// Values past the end of the bytes are left as they were.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (take(values), ...);
  }
  template <class T>
  T next() {
    T value{};
    take(value);
    return value;
  }

 private:
  template <class T>
  void take(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = rest_.empty() ? value : next<u8>() != 0;
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      if (rest_.size() >= sizeof value) value = load<T>(rest_.data());
      rest_.remove_prefix(std::min(rest_.size(), sizeof value));
    } else if constexpr (requires { value.size(); }) {
      const size_t count = next<u32>();
      value.resize(std::min(count, rest_.size()));
      for (auto& element : value) take(element);
    } else {
      value.fields(*this);
    }
  }

  std::string_view rest_;
};

}  // namespace wg::records
