#include "machine/device/awaited_code.h"

namespace wg::device {

void AwaitedCode::add(Kernel kernel) {
  kernels_.push_back(std::move(kernel));
  last_added_ = Clock::now();
  is_empty_ = false;
}

// A host that spins on memory never says that it waits. Patience lasts about as long as nvdisasm takes to start.
AwaitedCode::Clock::time_point AwaitedCode::due() const {
  constexpr std::chrono::milliseconds kPatience{500};
  return wanted_ != 0 ? last_added_ : last_added_ + kPatience;
}

std::vector<AwaitedCode::Kernel> AwaitedCode::take() {
  taken_ = kernels_.size();
  return kernels_;
}

void AwaitedCode::finish() {
  kernels_.erase(kernels_.begin(), kernels_.begin() + static_cast<i64>(taken_));
  wanted_ -= std::min(wanted_, taken_);
  taken_ = 0;
  is_empty_ = kernels_.empty();
}

void AwaitedCode::abandon() {
  taken_ = kernels_.size();
  finish();
}

}  // namespace wg::device
