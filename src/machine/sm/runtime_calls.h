// How a kernel's calls of the device runtime leave the SM.
#pragma once

#include <bit>

#include "machine/sm/launch.h"

namespace wg::sm {

// One thread, in one call. Addresses are generic, and a bad one throws Fault.
class RuntimeCaller {
 public:
  virtual Dim3 block() const = 0;
  virtual u32 thread() const = 0;

  // Takes the next argument.
  template <class T>
  T next() {
    std::array<u32, sizeof(T) / sizeof(u32)> words{};
    take(words, alignof(T) / sizeof(u32));
    return std::bit_cast<T>(words);
  }

  virtual hooks::Space space_of(u64 address) const = 0;
  virtual void read(u64 address, std::span<u32> words) const = 0;
  virtual void write(u64 address, std::span<const u32> words) const = 0;

  // As malloc and free.
  virtual u64 allocate(u64 bytes) const = 0;
  virtual void free(u64 address) const = 0;

  // Its warp goes on only in its block's next turn.
  virtual void yield() const = 0;

 protected:
  ~RuntimeCaller() = default;

 private:
  virtual void take(std::span<u32> words, size_t alignment) = 0;
};

// The services of a grid whose code is linked with the device runtime.
class RuntimeServices : public Services {
 public:
  // The function's result. Empty if there is no stand-in for it.
  virtual std::optional<u64> call(std::string_view function, RuntimeCaller& caller) = 0;

 protected:
  ~RuntimeServices() = default;
};

}  // namespace wg::sm
