// Zeroed host memory that costs nothing until it is touched.
#pragma once

#include <sys/mman.h>

#include <new>

#include "support/bits.h"

namespace wg::sm {

class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { release(); }

  // Growing loses the content. Returns whether it grew.
  bool reserve(size_t bytes) {
    if (bytes <= size_) return false;
    release();
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    madvise(data, bytes, MADV_NOHUGEPAGE);
    data_ = static_cast<u8*>(data);
    size_ = bytes;
    return true;
  }

  u8* data() const { return data_; }

 private:
  void release() {
    if (data_ != nullptr) munmap(data_, size_);
    data_ = nullptr;
    size_ = 0;
  }

  u8* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace wg::sm
