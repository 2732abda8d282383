// An open file that is closed with its holder.
#pragma once

#include <unistd.h>

#include <utility>

namespace wg {

class Descriptor {
 public:
  // A negative number, as a failed call returns, holds nothing.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  // For another to close.
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace wg
