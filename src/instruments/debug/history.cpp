#include "instruments/debug/history.h"

namespace wg::debug {
namespace {

constexpr size_t kMostTransfers = 1 << 18;
// The launch that is running is the one that can be gone back in, so its start is given up last.
constexpr u64 kRoomForOwnLaunch = 8;

}  // namespace

bool Transfer::holds(u64 address) const {
  const u64 distance = address - to;
  return lines == 1 ? distance < bytes : distance / pitch < lines && distance % pitch < bytes;
}

u64 Transfer::offset_of(u64 address) const {
  const u64 distance = address - to;
  return lines == 1 ? distance : distance / pitch * bytes + distance % pitch;
}

u64 Transfer::source_of(u64 address) const {
  const u64 offset = offset_of(address);
  return from + offset / bytes * from_pitch + offset % bytes;
}

History::History(const memory::AddressSpace& memory, u64 limit)
    : memory_(memory), limit_(limit), inputs_([this](u64 address) { return is_volatile(address); }) {}

// What a program maps by itself may be mapped twice.
bool History::is_volatile(u64 address) const {
  using Kind = hooks::AllocationInfo::Kind;
  const auto later = allocations_.upper_bound(address);
  if (later == allocations_.begin()) return true;
  const hooks::AllocationInfo& allocation = std::prev(later)->second;
  return address - allocation.address >= allocation.size || allocation.is_on_host || allocation.is_shared ||
         (allocation.kind != Kind::kDevice && allocation.kind != Kind::kPooled);
}

Stretch& History::open(std::shared_ptr<const RecordedLaunch> launch) {
  close();
  const auto room = [&] { return stretches_.front().launch == launch ? kRoomForOwnLaunch * limit_ : limit_; };
  while (stretches_.size() > 1 && bytes_ + inputs_.old_bytes() > room()) {
    bytes_ -= stretches_.front().bytes;
    stretches_.pop_front();
    inputs_.forget_before(stretches_.front().epoch);
  }
  is_open_ = true;
  return stretches_.emplace_back(
      Stretch{.epoch = next_epoch_++, .launch = std::move(launch), .bytes = sizeof(RecordedLaunch)});
}

void History::close() {
  if (!is_open_) return;
  is_open_ = false;
  inputs_.close_epoch();
  bytes_ += stretches_.back().bytes;
}

void History::add(Transfer transfer) {
  close();
  inputs_.changed(transfer.to, (transfer.lines - 1) * transfer.pitch + transfer.bytes);
  transfer.epoch = next_epoch_++;
  transfers_.push_back(std::move(transfer));
  if (transfers_.size() > kMostTransfers) transfers_.pop_front();
}

void History::allocated(const hooks::AllocationInfo& allocation) {
  using Kind = wire::Step::Kind;
  allocations_[allocation.address] = allocation;
  const bool is_loaded = allocation.is_variable || allocation.kind == hooks::AllocationInfo::Kind::kDriver;
  add({.kind = is_loaded               ? Kind::kInitial
               : allocation.is_on_host ? Kind::kHost
                                       : Kind::kUnwritten,
       .to = allocation.address,
       .bytes = allocation.size,
       .is_allocation = true});
}

void History::exported(u64 address) {
  const auto later = allocations_.upper_bound(address);
  if (later == allocations_.begin()) return;
  hooks::AllocationInfo& allocation = std::prev(later)->second;
  allocation.is_shared = true;
  close();
  inputs_.changed(allocation.address, allocation.size);
}

void History::freed(u64 address) {
  const auto allocation = allocations_.extract(address);
  if (allocation.empty()) return;
  close();
  inputs_.freed(next_epoch_++, address, allocation.mapped().size);
}

void History::lose_track() {
  close();
  for (const auto& [address, allocation] : allocations_) inputs_.changed(address, allocation.size);
}

const Stretch* History::next_after(u64 epoch) const {
  const auto later = std::ranges::upper_bound(stretches_, epoch, {}, &Stretch::epoch);
  return later == stretches_.end() ? nullptr : &*later;
}

const Stretch* History::stretch_at(u64 epoch) const {
  const Stretch* found = next_after(epoch - 1);
  return found != nullptr && found->epoch == epoch ? found : nullptr;
}

const Stretch* History::last_before(u64 epoch, const RecordedLaunch& launch) const {
  auto stretch = std::make_reverse_iterator(std::ranges::lower_bound(stretches_, epoch, {}, &Stretch::epoch));
  for (; stretch != stretches_.rend() && stretch->epoch >= launch.first_epoch; ++stretch) {
    if (stretch->launch.get() == &launch) return &*stretch;
  }
  return nullptr;
}

const Transfer* History::transfer_to(u64 address, u64 before) const {
  const auto latest = std::make_reverse_iterator(std::ranges::lower_bound(transfers_, before, {}, &Transfer::epoch));
  const auto found = std::find_if(latest, transfers_.rend(), [&](const Transfer& each) { return each.holds(address); });
  return found == transfers_.rend() ? nullptr : &*found;
}

u64 History::start_of_allocation(u64 address, u64 before) const {
  const Transfer* transfer = transfer_to(address, before);
  while (transfer != nullptr && !transfer->is_allocation) transfer = transfer_to(address, transfer->epoch);
  return transfer != nullptr ? transfer->to : 0;
}

}  // namespace wg::debug
