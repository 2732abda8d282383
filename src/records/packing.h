// Carries plain structures through the spool. Writer and reader are of one release, so the format has no version.
//
// A structure that holds strings or vectors lists its members in `fields(visit)`.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/files.h"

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

// What a frame of the spool holds.
enum class Topic : u8 {
  kLaunchProfile,
  kKernelName,
  kLaunchCost,
  kSpan,
  kLaunchStory,
  kGpu,
  kCapture,
  kReadBack,
  kTrail,
  kMeasured,
  kCheckStarted,
  kFinding,
  kStanding,
  kDelivery,
  kPrintout,
  kResultNote,
};

// Appends one frame to this process's file, in one write. Does nothing without a spool folder. Stops the process if
// the disk is full.
void append_frame(Topic topic, std::string_view bytes);

template <class T>
void append_packed(Topic topic, const T& value) {
  Packer packer;
  packer(value);
  append_frame(topic, packer.bytes());
}

// Visits every whole frame, a process at a time, in the order in which the processes first wrote. They are numbered
// from 0. Returns false if some process's file ends in a frame that is damaged or cut short.
bool read_frames(const Path& folder, const std::function<void(u32 process, Topic, Unpacker&)>& visit);

// Keeps a large input, such as a cubin, once under a name that depends on its content. Returns that name.
std::string keep_blob(std::string_view content);
// The same for the cubin of a loaded module, which is read once however many of its kernels ask. It is known by its
// address, so the module must forget it when it is unloaded.
std::string keep_cubin(std::string_view cubin);
// Empty if it has no source lines.
std::string keep_cubin_with_lines(std::string_view cubin);
void forget_cubin(std::string_view cubin);
std::string read_blob(const Path& folder, const std::string& name);

}  // namespace wg::records
