#include "machine/device/channel.h"

#include <atomic>

namespace wg::device {

template <class T>
T* Channel::at(u64 address, u64 count) const {
  u8* data = address % alignof(T) == 0 ? memory_.translate(address, sizeof(T) * count) : nullptr;
  if (data == nullptr) reject(text("it refers to {:#x}, which is not mapped", address));
  return reinterpret_cast<T*>(data);
}

void Channel::reject(const std::string& cause) const {
  throw Stop({text("channel {} holds a malformed command", id_), cause,
              "look for a wild write to pinned memory, by the host or by a kernel"});
}

u32 Channel::read_put() const { return std::atomic_ref(*at<u32>(layout_.userd + kGpPut)).load() % layout_.entries; }

bool Channel::fetch_entry(u64 held_order) {
  while (!submissions_.empty() && submissions_.front().put == get_) submissions_.pop_front();
  if (submissions_.empty() || submissions_.front().order >= held_order) return false;
  order_ = submissions_.front().order;
  time = std::max(time, submissions_.front().time);

  const u64 raw = *at<u64>(layout_.gpfifo + sizeof(u64) * get_);
  const u32 index = std::exchange(get_, (get_ + 1) % layout_.entries);
  std::atomic_ref(*at<u32>(layout_.userd + kGpGet)).store(get_, std::memory_order_release);
  if (const GpfifoEntry entry = GpfifoEntry::decode(raw); entry.words != 0) {
    words_ = {at<u32>(high_address_ | entry.address, entry.words), entry.words};
    // The next launch's constants and methods follow in the ring, and are still in the cache of the host's core.
    constexpr u64 kLaunchBytes = 1536, kLine = 64;
    for (u64 ahead = 0; submissions_.size() > 1 && ahead < kLaunchBytes; ahead += kLine)
      __builtin_prefetch(pointer_to(address_of(words_.data()) + words_.size_bytes() + ahead));
  } else if (field(raw, 39, 32) == GpfifoEntry::kSetHighAddress) {
    high_address_ = field(raw, 24, 8) << GpfifoEntry::kAddressBits;
  }
  const hooks::Entry entry{index, raw, words_, submissions_.front().time};
  for (const auto& watcher : device_watchers_) watcher->fetched(id_, entry);
  // Entries that only set the channel up may come before a submission's own, which is its last.
  if (get_ != submissions_.front().put) return true;
  escort_ = std::move(submissions_.front().escort);
  watchers().for_each([&](hooks::OperationWatcher& watcher) { watcher.fetched(entry); });
  return true;
}

// The words of an inline QMD are most of a launch's, and all but the last are only kept.
void Channel::take_qmd_words() {
  const bool is_in_qmd = burst_.operation == MethodHeader::kIncrementing && burst_.subchannel == kCompute &&
                         burst_.method == compute::kInlineQmdData + 4 * qmd_.size();
  if (!is_in_qmd || burst_.count == 0 || qmd_.size() >= qmd_words_) return;
  const size_t count = std::min<size_t>({burst_.count, words_.size(), qmd_words_ - qmd_.size()}) - 1;
  qmd_.insert(qmd_.end(), words_.data(), words_.data() + count);
  words_ = words_.subspan(count);
  burst_.count -= low_word(count);
  burst_.method += 4 * low_word(count);
}

Channel::Halt Channel::advance(u64 held_order) {
  while (!acquiring_ || try_acquire()) {
    if (words_.empty()) {
      if (!fetch_entry(held_order)) return Empty{};
      continue;
    }
    take_qmd_words();
    u32 data = words_.front();
    words_ = words_.subspan(1);
    if (burst_.count == 0) {
      burst_ = MethodHeader::decode(data);
      const u32 operation = burst_.operation;
      if (operation == MethodHeader::kImmediate) {
        data = std::exchange(burst_.count, 1);
      } else if (operation == MethodHeader::kIncrementing || operation == MethodHeader::kNonIncrementing ||
                 operation == MethodHeader::kIncrementOnce) {
        continue;
      } else {
        reject(text("{:#010x} is no method header", data));
      }
    }
    const u32 method = burst_.method;
    --burst_.count;
    if (burst_.operation != MethodHeader::kNonIncrementing) burst_.method += 4;
    if (burst_.operation == MethodHeader::kIncrementOnce) burst_.operation = MethodHeader::kNonIncrementing;
    if (std::optional<Halt> halt = execute(burst_.subchannel, method, data)) return *halt;
  }
  return Acquiring{};
}

std::optional<Channel::Halt> Channel::execute(u32 subchannel, u32 method, u32 data) {
  if (method < host::kFirstEngineMethod) {
    host_method(subchannel, method, data);
    return std::nullopt;
  }
  if (subchannel == kSoftware && method == software::kRunStandIn) return StandInCall{data};
  if (!bit(bound_subchannels_, subchannel)) reject(text("subchannel {} has no engine", subchannel));
  return subchannel == kCompute ? compute_method(method, data) : copy_method(method, data);
}

void Channel::host_method(u32 subchannel, u32 method, u32 data) {
  switch (method) {
    case host::kSetObject:
      if (!(subchannel == kCompute && data == generation_.compute_class) &&
          !(subchannel == kCopy && data == generation_.copy_class)) {
        reject(text("this GPU has no class {:#x} for subchannel {}", data, subchannel));
      }
      bound_subchannels_ |= 1U << subchannel;
      break;
    case host::kSemaphoreAddressLow:
    case host::kSemaphoreAddressHigh: semaphore_.address[(method - host::kSemaphoreAddressLow) / 4] = data; break;
    case host::kSemaphorePayloadLow:
    case host::kSemaphorePayloadHigh: semaphore_.payload[(method - host::kSemaphorePayloadLow) / 4] = data; break;
    case host::kSemaphoreExecute:
      semaphore_.operation = data;
      acquiring_ = (data & 7) != host::kRelease;
      if (!acquiring_) release_semaphore();
      break;
    // The engines are idle whenever a method runs, and every release interrupts the host.
    case host::kWaitForIdle:
    case host::kNonStallInterrupt: break;
    default: reject(text("host method {:#x} is not modelled", method));
  }
}

// An entry's work comes before its first release, so that is where its watchers leave.
void Channel::tell_of_release(u64 semaphore, u64 value) {
  watchers().for_each([&](hooks::OperationWatcher& watcher) {
    watcher.released(semaphore, value);
    if (escort_.is_last) watcher.ended();
  });
  escort_ = {};
  for (const auto& watcher : device_watchers_) watcher->released(id_, semaphore, time);
}

void Channel::release_semaphore() {
  const auto address = std::bit_cast<u64>(semaphore_.address), payload = std::bit_cast<u64>(semaphore_.payload);
  tell_of_release(address, payload);
  if ((semaphore_.operation & host::kTimestamp) != 0) std::atomic_ref(at<Semaphore>(address)->nanoseconds).store(time);
  if ((semaphore_.operation & host::kWidePayload) != 0) {
    std::atomic_ref(*at<u64>(address)).store(payload);
  } else {
    std::atomic_ref(*at<u32>(address)).store(low_word(payload));
  }
  memory_.translate(address, 1);  // The page may have been sealed just before the store.
  released_ = true;
}

// An acquire with the timestamp bit also takes on the time of the release, which is how time crosses channels.
bool Channel::try_acquire() {
  const bool wide = (semaphore_.operation & host::kWidePayload) != 0;
  const u64 address = std::bit_cast<u64>(semaphore_.address), mask = low_mask(wide ? 64 : 32);
  const u64 wanted = std::bit_cast<u64>(semaphore_.payload) & mask;
  const u64 value = wide ? std::atomic_ref(*at<u64>(address)).load() : std::atomic_ref(*at<u32>(address)).load();
  switch (semaphore_.operation & 7) {
    case host::kAcquireEqual: acquiring_ = value != wanted; break;
    case host::kAcquireAtLeast: acquiring_ = value < wanted; break;
    case host::kAcquireCircular: acquiring_ = sign_extend(value - wanted, wide ? 64 : 32) < 0; break;
    case host::kAcquireAnd: acquiring_ = (value & wanted) == 0; break;
    case host::kAcquireNor: acquiring_ = (value | wanted) == mask; break;
    default: reject("semaphore reductions are not modelled");
  }
  if (acquiring_) return false;
  if ((semaphore_.operation & host::kTimestamp) != 0)
    time = std::max(time, std::atomic_ref(at<Semaphore>(address)->nanoseconds).load());
  for (const auto& watcher : device_watchers_) watcher->acquired(id_, address, time);
  return true;
}

// The last word of an inline QMD launches it.
std::optional<Channel::Halt> Channel::compute_method(u32 method, u32 data) {
  if (method == compute::kInlineQmdAddressHigh) {
    qmd_.clear();
    qmd_words_ = (data & compute::kLongQmd) != 0 ? 96 : 64;
  } else if (method == compute::kTexturePoolHigh || method == compute::kTexturePoolLow) {
    texture_pool_[method == compute::kTexturePoolHigh ? 1 : 0] = data;
  } else if (qmd_.size() < qmd_words_ && method == compute::kInlineQmdData + 4 * qmd_.size()) {
    qmd_.push_back(data);
    if (qmd_.size() < qmd_words_) return std::nullopt;
    const std::optional<Qmd> qmd = Qmd::decode(qmd_, generation_.qmd_version);
    if (!qmd) reject("its QMD is not of this GPU's version");
    return GridLaunch{*qmd, std::bit_cast<u64>(texture_pool_)};
  } else if (method != compute::kInlineQmdAddressLow) {
    reject(text("compute method {:#x} is not modelled", method));
  }
  return std::nullopt;
}

std::optional<Channel::Halt> Channel::copy_method(u32 method, u32 data) {
  if (method >= copy::kSourceHigh && method <= copy::kLineCount) {
    copy_registers_[(method - copy::kSourceHigh) / 4] = data;
  } else if (method == copy::kRemapConstant || method == copy::kRemapComponents) {
    (method == copy::kRemapConstant ? remap_constant_ : remap_components_) = data;
  } else if (method == copy::kLaunch) {
    const auto [from_high, from_low, to_high, to_low, from_pitch, to_pitch, length, lines] = copy_registers_;
    const u32 fill_bytes = (data & copy::kRemap) != 0 ? low_word(field(remap_components_, 17, 16)) + 1 : 0;
    return Transfer{.to = {join(to_low, to_high), to_pitch, (data & copy::kDestinationIsPhysical) != 0},
                    .from = {join(from_low, from_high), from_pitch, (data & copy::kSourceIsPhysical) != 0},
                    .line_bytes = u64{length} * std::max(fill_bytes, 1U),
                    .lines = (data & copy::kMultiLine) != 0 ? lines : 1,
                    .fill_bytes = fill_bytes,
                    .pattern = remap_constant_};
  } else {
    reject(text("copy method {:#x} is not modelled", method));
  }
  return std::nullopt;
}

}  // namespace wg::device
