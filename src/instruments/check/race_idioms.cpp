// What is a race to the letter, but common in correct code. docs/check.md lists these for users.
#include "instruments/check/races.h"

namespace wg::check {
namespace {

using Layout = StampLayout;

// A compare-and-swap loop starts with a plain load. An atomic on half a word is such a loop on the whole word, which
// leaves the other half as it is.
bool is_loop_beside(const Site& site, const Site& other) {
  const bool is_narrower = other.bytes < site.bytes && site.bytes == 4;
  return (site.precedes_atomic && (other.is_atomic || is_narrower)) || (site.compares && is_narrower);
}

}  // namespace

bool Races::is_swap_loop(const Site& first, const Site& second) {
  return is_loop_beside(first, second) || is_loop_beside(second, first);
}

bool Races::is_idiom(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const {
  const Site &site = access.site, &other = *sites_[Layout::site(earlier)];
  if (is_swap_loop(site, other)) return true;
  // A look-back passes flags with no fence. What a block loaded before its flag has arrived, so the next may overwrite
  // it.
  if (earlier_use == kRead && layout_.block(earlier) != access.block.id && access.block.has_polled) {
    const auto flag = flags_stored_.find(layout_.block(earlier));
    if (flag != flags_stored_.end() && flag->second >= layout_.tick(earlier)) return true;
  }
  // The reserved start of shared memory belongs to cooperative groups, whose scans rely on lanes running in step.
  if (access.owner != nullptr && access.offset(lane) < launch_.shared.start) return true;
  // A flag in shared memory is read with plain loads, whether a fenced store or an atomic set it.
  if (access.owner != nullptr && access.writes != is_writing(earlier_use) &&
      (access.writes ? site : other).is_flag_store)
    return true;
  // Each of the threads that agreed on a value may read it back.
  const auto is_own_store = [&](const auto& store) { return store.first == &other && bit(store.second, lane); };
  return !access.writes && (earlier & Layout::kAgreed) != 0 &&
         std::ranges::any_of(access.block.warps[access.warp].stored, is_own_store);
}

bool Races::writes_agree(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const {
  return access.writes && is_writing(earlier_use) && !access.site.is_atomic &&
         !sites_[Layout::site(earlier)]->is_atomic && (earlier & Layout::kAsynchronous) == 0 &&
         writes_same_value(access, lane, earlier);
}

// The other write has not reached memory yet if it is of this same dispatch.
bool Races::writes_same_value(const Access& access, unsigned lane, Stamp earlier) const {
  const Site& site = access.site;
  if (access.dispatch == nullptr || site.role != Site::Role::kAccess || site.lanes_with_addresses != 0xffff'ffff ||
      access.bytes > 16)
    return false;
  const hooks::Dispatch& dispatch = *access.dispatch;
  const auto value_in = [&](u32 thread) {
    std::array<u32, 4> words{};
    for (u32 word = 0; site.data != sass::kZeroRegister && word * 4 < access.bytes; ++word)
      words[word] = dispatch.read_register(thread / 32, false, site.data + word)[thread % 32];
    return words;
  };
  const u32 own = access.warp * 32 + lane, other = Layout::thread(earlier);
  if (Layout::site(earlier) == site.number && layout_.block(earlier) == access.block.id && other < own &&
      bit(dispatch.warps(), other / 32) && bit(dispatch.executing_lanes(other / 32), other % 32)) {
    Addresses theirs{};
    dispatch.addresses(other / 32, 0, theirs);
    if (theirs[other % 32] == access.addresses[lane])
      return std::memcmp(value_in(own).data(), value_in(other).data(), access.bytes) == 0;
  }
  const u8* memory = access.owner != nullptr ? dispatch.shared_memory(access.owner->rank) + access.offset(lane)
                                             : launch_.process.memory.translate(access.addresses[lane], access.bytes);
  return memory != nullptr && std::memcmp(value_in(own).data(), memory, access.bytes) == 0;
}

}  // namespace wg::check
