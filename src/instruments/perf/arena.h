// Storage for the tables of one chip, on the host's huge pages. A replay jumps about in some 15 MB of them, and with
// small pages nearly every jump would miss the host's TLB too.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "support/bits.h"

namespace wg::perf {

class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // They last as long as the arena.
  template <class T>
  std::span<T> make(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kHostLineBytes);
    const std::span<T> made(static_cast<T*>(take(count * sizeof(T))), count);
    std::ranges::uninitialized_value_construct(made);
    return made;
  }

  static constexpr size_t kHostLineBytes = 64;

 private:
  void* take(size_t bytes);

  std::vector<std::span<u8>> mappings_;
  std::span<u8> free_;
};

// Asks the host for all of an object that will soon be used.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T& object, size_t bytes = sizeof(T)) {
#pragma GCC unroll 8
  for (size_t offset = 0; offset < bytes; offset += Arena::kHostLineBytes)
    __builtin_prefetch(reinterpret_cast<const u8*>(&object) + offset);
  asm volatile("");  // GCC drops the calls to a function that does nothing but prefetch.
}

}  // namespace wg::perf
