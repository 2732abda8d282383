// Doorbells for a channel that is behind. The device need not hear of them until it has caught up, so a host that
// submits faster than the device works leaves them here, and does not contend for the device's lock.
#pragma once

#include <mutex>
#include <vector>

#include "machine/device/channel.h"

namespace wg::device {

class alignas(64) LateDoorbells {
 public:
  // Takes the escort if the channel is the one that is behind.
  bool leave(u32 token, hooks::Nanoseconds now, Escort& escort) {
    const std::scoped_lock lock(mutex_);
    if (channel_ == nullptr || channel_->id() != token) return false;
    left_.push_back({.put = channel_->read_put(), .time = now, .escort = std::move(escort)});
    return true;
  }

  // The rest need the device's lock. The channel must be busy, and no other behind.
  void open(Channel& channel) {
    const std::scoped_lock lock(mutex_);
    channel_ = &channel;
  }
  // Hands the channel what was left, in order, and takes no more. Returns whether there was any.
  bool close(u64& next_order) {
    if (channel_ == nullptr) return false;
    std::unique_lock lock(mutex_);
    Channel& channel = *std::exchange(channel_, nullptr);
    lock.unlock();
    for (Channel::Submission& submission : left_) {
      submission.order = next_order++;
      channel.ring(std::move(submission));
    }
    const bool had_any = !left_.empty();
    left_.clear();
    return had_any;
  }
  bool is_open_for(const Channel& channel) const { return channel_ == &channel; }

 private:
  std::mutex mutex_;
  Channel* channel_ = nullptr;  // Changing it takes both locks.
  std::vector<Channel::Submission> left_;
};

}  // namespace wg::device
