#include "instruments/nan/ledger.h"

#include <utility>

#include "instruments/nan/wording.h"
#include "records/spool.h"
#include "support/text.h"

namespace wg::nan {
namespace {

bool is_suspicious(const Origin& origin) { return origin.is_nan() && !origin.is_from_garbage; }

// Returns whether the holder had one.
bool drop_claim(Suspect& suspect, u64 holder) {
  const auto found = suspect.claims.find(holder);
  if (found == suspect.claims.end()) return false;
  if (--found->second == 0) suspect.claims.erase(found);
  return true;
}

}  // namespace

void Conduct::note_access(u64 address, bool writes) {
  for (Argument& argument : arguments) {
    if (address - argument.address < argument.bytes) (writes ? argument.is_written : argument.is_read) = true;
  }
}

void Conduct::note_tested(const Mark& mark) {
  if (mark != nullptr && mark->suspect != nullptr) fates[mark->suspect].was_tested = true;
}

void Conduct::note_discarded(const Mark& mark) {
  if (mark != nullptr && mark->suspect != nullptr) fates[mark->suspect].was_discarded = true;
}

bool Ledger::may_have_marks(u64 address, u64 bytes) const {
  if (is_empty()) return false;
  for (u64 page = address / kPageBytes; page * kPageBytes < address + bytes; ++page) {
    if (marked_pages_[page % marked_pages_.size()].load(std::memory_order_relaxed)) return true;
  }
  return false;
}

u8 Ledger::byte_at(u64 address) const {
  const u8* byte = memory_.translate(address, 1);
  return byte != nullptr ? *byte : 0;
}

void Ledger::load(u64 address, u64 bytes, Conduct& conduct, std::vector<Found>& found, bool is_unchanged) {
  if (!may_have_marks(address, bytes)) return;
  const Lock lock(mutex_);
  shadow_.for_each(address, bytes, [&](u64 at, Shadow::Cell& cell) {
    if (is_unchanged && cell.byte != byte_at(at)) return;
    found.push_back({at - address, cell.mark});
    Suspect* suspect = cell.mark->suspect;
    if (suspect == nullptr || conduct.is_holder(cell.holder) || !drop_claim(*suspect, cell.holder)) return;
    cell.holder = conduct.as_loader();
    ++suspect->claims[cell.holder];
    conduct.fates.try_emplace(suspect);
  });
}

void Ledger::put(u64 address, const Mark& mark, const Spot& spot, Conduct& conduct) {
  const Lock lock(mutex_);
  erase_locked(address, 1, conduct);
  if (is_suspicious(*mark)) {
    Suspect& suspect = suspect_of(*mark);
    // Nothing can withdraw its finding, so its NaNs need not be followed further.
    if (suspect.has_reached_host) return;
    Conduct::Fate& fate = conduct.fates[&suspect];
    if (fate.first_stored.mark == nullptr) fate.first_stored = {mark, spot, describe_store(address)};
    fate.has_stored_example = fate.has_stored_example || mark == suspect.example.mark;
    ++suspect.claims[conduct.as_storer()];
  }
  shadow_.put(address, {mark, conduct.as_storer(), byte_at(address)});
  marked_pages_[address / kPageBytes % marked_pages_.size()].store(true, std::memory_order_relaxed);
  is_empty_.store(false, std::memory_order_relaxed);
}

// What an operation overwrites of its own was never a result. Another's was, unless this one turns out to mask it.
void Ledger::erase_locked(u64 address, u64 bytes, Conduct& conduct) {
  shadow_.for_each(address, bytes, [&](u64 /*at*/, const Shadow::Cell& cell) {
    Suspect* suspect = cell.mark->suspect;
    if (suspect == nullptr || cell.holder == conduct.as_loader() || !drop_claim(*suspect, cell.holder)) return;
    if (cell.holder != conduct.as_storer()) ++suspect->claims[conduct.as_overwriter()];
    conduct.fates.try_emplace(suspect);
  });
  shadow_.erase(address, bytes);
}

void Ledger::erase(u64 address, u64 bytes, Conduct& conduct) {
  if (!may_have_marks(address, bytes)) return;
  const Lock lock(mutex_);
  erase_locked(address, bytes, conduct);
}

void Ledger::erase_changed(u64 address, u64 bytes, Conduct& conduct) {
  if (!may_have_marks(address, bytes)) return;
  const Lock lock(mutex_);
  std::vector<u64> changed;
  shadow_.for_each(address, bytes, [&](u64 at, const Shadow::Cell& cell) {
    if (cell.byte != byte_at(at)) changed.push_back(at);
  });
  for (const u64 at : changed) erase_locked(at, 1, conduct);
}

void Ledger::deliver_to_host(const Mark& mark, const Spot& spot, std::string_view action, Conduct& conduct) {
  if (!is_suspicious(*mark)) return;
  const Lock lock(mutex_);
  Suspect& suspect = suspect_of(*mark);
  suspect.has_reached_host = true;
  Conduct::Fate& fate = conduct.fates[&suspect];
  if (suspect.example.mark == nullptr && fate.first_stored.mark == nullptr)
    fate.first_stored = {mark, spot, std::string(action)};
}

Suspect& Ledger::suspect_of(const Origin& origin) {
  if (origin.suspect != nullptr) return *origin.suspect;
  const auto place_of = [](const Spot& spot) { return Place{spot.work, spot.site, spot.calls}; };
  Suspect*& suspect =
      by_place_[{place_of(origin.spot), origin.infinity != nullptr ? place_of(origin.infinity->spot) : Place{}}];
  if (suspect == nullptr) suspect = &suspects_.emplace_back(Suspect{.number = suspects_.size() + 1});
  return *(origin.suspect = suspect);
}

std::optional<Conduct::Argument> Ledger::allocation_at(u64 address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const auto [start, size] = *std::prev(after);
  return address - start < size ? std::optional(Conduct::Argument{start, size}) : std::nullopt;
}

// The number may have been converted since it was made, so its size is not known.
std::string Ledger::describe_store(u64 top_byte) const {
  const u64 address = round_down(top_byte, sizeof(u32));
  if (const std::optional<Conduct::Argument> holder = allocation_at(address))
    return text("stores it in the word at byte {} of an allocation of {} bytes", address - holder->address,
                holder->bytes);
  return text("stores it in the word at {:#x}", address);
}

void Ledger::judge(Suspect& suspect, Conduct::Fate& fate, const Conduct& conduct) {
  const bool has_stored = fate.first_stored.mark != nullptr;

  if (has_stored || conduct.has_masked(fate)) suspect.claims.erase(conduct.as_loader());

  const bool stands = suspect.has_reached_host || !suspect.claims.empty();
  const bool is_example_gone = suspect.claims.size() == suspect.claims.count(conduct.as_storer());
  const bool takes_example = has_stored && !fate.has_stored_example && is_example_gone;
  if (takes_example || suspect.example.mark == nullptr) suspect.example = std::move(fate.first_stored);
  if (stands == suspect.is_reported && !(stands && takes_example)) return;

  suspect.is_reported = stands;
  records::Finding finding = stands ? finding_for(suspect.example) : records::Finding{records::FindingKind::kNan};
  finding.command = records::this_command();
  finding.number = suspect.number;
  sink_.put(finding);
}

// The host may read its own memory unseen, so nothing there is forgiven for having been skipped.
void Ledger::find_arguments(std::span<const u8> arguments, Conduct& conduct) {
  if (is_empty()) return;
  const Lock lock(mutex_);
  for (size_t at = 0; at + sizeof(u64) <= arguments.size(); at += sizeof(u64)) {
    const std::optional<Conduct::Argument> given = allocation_at(wg::load<u64>(&arguments[at]));
    if (given && may_have_marks(given->address, given->bytes) && !memory_.is_on_host(given->address))
      conduct.arguments.push_back(*given);
  }
}

// Compilers turn a select of two loads into a load under a guard. So what a launch leaves out of its input is masked
// too, and what it overwrites unread as it works in place.
void Ledger::forgive_skipped(Conduct& conduct) {
  for (const auto [address, bytes, is_read, is_written] : conduct.arguments) {
    if (is_read && is_written) {
      for (const auto& [suspect, fate] : conduct.fates) suspect->claims.erase(conduct.as_overwriter());
    }
    if (is_written) continue;
    shadow_.for_each(address, bytes, [&](u64 /*at*/, Shadow::Cell& cell) {
      Suspect* suspect = cell.mark->suspect;
      if (suspect != nullptr && !conduct.is_holder(cell.holder)) {
        const auto holder = std::exchange(cell.holder, 0);
        if (drop_claim(*suspect, holder)) conduct.fates.try_emplace(suspect);
      }
    });
  }
}

void Ledger::end(Conduct& conduct) {
  if (conduct.fates.empty() && conduct.arguments.empty()) return;
  const Lock lock(mutex_);
  if (conduct.is_seen_inside) forgive_skipped(conduct);
  std::map<u64, Suspect*> in_order;
  for (const auto& [suspect, fate] : conduct.fates) in_order[suspect->number] = suspect;
  for (const auto& [number, suspect] : in_order) judge(*suspect, conduct.fates[suspect], conduct);
  conduct.fates.clear();
}

void Ledger::allocated(u64 address, u64 bytes) {
  const Lock lock(mutex_);
  allocations_[address] = bytes;
  shadow_.erase(address, bytes);
}

void Ledger::freed(u64 address) {
  const Lock lock(mutex_);
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return;
  shadow_.erase(address, found->second);
  allocations_.erase(found);
  if (is_empty() || !shadow_.is_empty()) return;
  is_empty_ = true;
  for (std::atomic<bool>& flag : marked_pages_) flag.store(false, std::memory_order_relaxed);
}

void Ledger::forget() {
  const Lock lock(mutex_);
  by_place_.clear();
}

}  // namespace wg::nan
