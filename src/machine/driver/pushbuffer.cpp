#include "machine/driver/pushbuffer.h"

#include <atomic>

#include "machine/driver/host.h"

namespace wg::driver {

using device::GpfifoEntry;
using device::MethodHeader;

void Methods::add(device::Subchannel subchannel, u32 first_method, std::span<const u32> data) {
  words_.push_back(
      MethodHeader{MethodHeader::kIncrementing, static_cast<u32>(data.size()), subchannel, first_method}.encode());
  words_.insert(words_.end(), data.begin(), data.end());
}

void Methods::semaphore(u64 address, u64 payload, u32 operation) {
  add(device::kHost, device::host::kSemaphoreAddressLow,
      {low_word(address), high_word(address), low_word(payload), high_word(payload), operation});
}

u64 SemaphoreView::payload() const { return std::atomic_ref(pointer_to<device::Semaphore>(address)->payload).load(); }

hooks::Nanoseconds SemaphoreView::time() const {
  return std::atomic_ref(pointer_to<device::Semaphore>(address)->nanoseconds).load();
}

Pushbuffer::Pushbuffer(Memory& memory, device::Device& device, u32 sm)
    : device_(device),
      control_(memory.host_buffer(kGpfifo + kEntries * sizeof(u64))),
      ring_(memory.host_buffer(kRingBytes)),
      token_(device.open_channel({control_->address(), control_->address() + kGpfifo, kEntries})) {
  std::memset(pointer_to(control_->address()), 0, kGpfifo);
  // Both engines are bound once. Nothing waits for this, so it takes no simulated time and counts as no work.
  const device::Generation generation = device::Generation::of(sm);
  Methods methods;
  methods.add(device::kCompute, device::host::kSetObject, {generation.compute_class});
  methods.add(device::kCopy, device::host::kSetObject, {generation.copy_class});
  const u64 address = control_->address() + kProgress + sizeof(device::Semaphore);
  std::memcpy(pointer_to(address), methods.words().data(), methods.words().size_bytes());
  put_segment(address, methods.words().size());
}

bool Pushbuffer::has_room(u64 attachment_bytes) {
  const u64 pending = submitted_ - progress().payload();
  for (; in_flight_.size() > pending; in_flight_.pop_front()) tail_ = in_flight_.front().ring_end;
  // Starting over keeps a stream that is seldom behind in a few pages.
  if (in_flight_.empty()) head_ = tail_ = 0;
  // Each part may have to skip the end of the ring, and each submission may need a control entry.
  return head_ - tail_ + 2 * (attachment_bytes + 2 * kMethodBytes) <= kRingBytes && 2 * (pending + 2) < kEntries;
}

u64 Pushbuffer::attach(u64 bytes) {
  head_ = round_up(head_, 256);
  if (head_ % kRingBytes + bytes > kRingBytes) head_ = round_up(head_, kRingBytes);
  return ring_->address() + std::exchange(head_, head_ + bytes) % kRingBytes;
}

void Pushbuffer::put_segment(u64 address, size_t words) {
  const auto put = [&](u64 entry) {
    pointer_to<u64>(control_->address() + kGpfifo)[put_] = entry;
    put_ = (put_ + 1) % kEntries;
  };
  const u64 high = address >> GpfifoEntry::kAddressBits;
  if (high_address_ != high) put(GpfifoEntry::set_high_address(address));
  high_address_ = high;
  put(GpfifoEntry{address, static_cast<u32>(words)}.encode());
}

void Pushbuffer::submit(Methods methods, std::shared_ptr<const void> held, device::Escort escort) {
  using namespace device::host;
  methods.semaphore(progress().address, ++submitted_, kRelease | kIdleFirst | kWidePayload | kTimestamp);
  const std::span<const u32> words = methods.words();
  const u64 address = attach(words.size_bytes());
  std::memcpy(pointer_to(address), words.data(), words.size_bytes());
  in_flight_.push_back({head_, std::move(held)});
  put_segment(address, words.size());
  std::atomic_ref(*pointer_to<u32>(control_->address() + device::kGpPut)).store(put_);
  host_clock::spend(host_clock::kSubmission);
  device_.ring_doorbell(token_, host_clock::now(), std::move(escort));
}

}  // namespace wg::driver
