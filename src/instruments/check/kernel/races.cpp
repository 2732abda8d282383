#include "instruments/check/kernel/races.h"

#include "support/names.h"
#include "support/text.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using Layout = StampLayout;

constexpr u32 set_of(std::initializer_list<Use> uses) {
  u32 set = 0;
  for (const Use use : uses) set |= 1U << use;
  return set;
}

// The earlier uses that an access must be compared with. A plain write meets earlier ones as it replaces them.
constexpr u32 conflicts_of(Use use, bool has_narrow_scopes) {
  // Two strong accesses conflict only if the scope of one leaves the other out.
  const auto if_narrow = [&](u32 uses) { return has_narrow_scopes ? uses : 0; };
  switch (use) {
    case kWrite: return set_of({kRead, kStrongWrite, kStrongRead});
    case kRead: return set_of({kWrite, kStrongWrite});
    case kStrongWrite: return set_of({kWrite, kRead}) | if_narrow(set_of({kStrongWrite, kStrongRead}));
    default: return set_of({kWrite}) | if_narrow(set_of({kStrongWrite}));
  }
}

inline bool is_known_to_have_landed(const Access& access, Stamp earlier) {
  return (earlier & Layout::kAsynchronous) != 0 && std::ranges::count(access.state().landed, earlier) != 0;
}

// A cell remembers two readers, so of neighbouring lanes that read one address, the first and the last will do.
u32 outer_readers(const Access& access) {
  const u32 repeats = access.shape.repeats & access.lanes & access.lanes << 1;
  return access.lanes & ~(repeats & repeats >> 1);
}

// A mask of the pages of shared memory that it may reach.
u64 pages_of(const Access& access) {
  const std::optional<Run> extent = access.extent();
  if (!extent || extent->end >= 64 * ShadowPage::kBytes) return ~u64{0};
  return (u64{2} << (extent->end - 1) / ShadowPage::kBytes) - (u64{1} << extent->start / ShadowPage::kBytes);
}

// `visit` gets the lanes that follow each other in one page.
void for_each_page(const auto& addresses, u32 all, auto visit) {
  u64 page = addresses[lowest_bit(all)] / ShadowPage::kBytes;
  u32 lanes = 0;
  for (const unsigned lane : SetBits(all)) {
    if (const u64 own = addresses[lane] / ShadowPage::kBytes; own != page) {
      visit(std::exchange(lanes, 0));
      page = own;
    }
    lanes |= 1U << lane;
  }
  visit(lanes);
}

}  // namespace

struct Races::Visit {
  const Access& access;
  Use use;
  Stamp stamp;  // Of lane 0.
  // An earlier stamp is plainly ordered if it is of the same thread, or of the same block before its last barrier.
  Stamp thread, thread_bits, block_bits, floor;
  u32 lane_bits;  // None if one lane acts for all.
  bool is_put_off = false;

  Stamp stamp_of(unsigned lane) const { return stamp + (lane & lane_bits); }
  Stamp difference_from(Stamp earlier, unsigned lane) const { return earlier ^ (thread + (lane & lane_bits)); }
  bool is_own(Stamp earlier, unsigned lane) const { return (difference_from(earlier, lane) & thread_bits) == 0; }
  bool is_plainly_ordered(Stamp earlier, unsigned lane) const {
    const Stamp difference = difference_from(earlier, lane);
    return earlier == 0 || (difference & thread_bits) == 0 || ((difference & block_bits) == 0 && earlier < floor);
  }
};

// The cells of one page that each lane covers.
struct Races::Cells {
  Cells(ShadowPage& page, const auto& addresses, u32 lanes,
        u32 bytes) {  // NOLINT(cppcoreguidelines-pro-type-member-init)
    page.refine(lowest_bit(bytes));
    const unsigned shift = page.shift();
    count = bytes >> shift;
    for (const unsigned lane : SetBits(lanes)) first[lane] = low_word(addresses[lane] % ShadowPage::kBytes) >> shift;
  }

  std::array<u32, 32> first;
  u32 count;
};

Races::Races(LaunchState& launch) : launch_(launch), layout_(launch.info.grid.count()) {}

void Races::give_up(std::string_view limit) {
  if (has_given_up_) return;
  has_given_up_ = true;
  launch_.process().findings.note_incomplete(text("{} {}, so the rest of that launch is not checked for races",
                                                  name_in_message(launch_.work->kernel_name), limit),
                                             "check it on a smaller problem");
}

void Races::number(Site& site) {
  const auto [entry, is_new] = numbers_.try_emplace(&site, low_word(sites_.size()));
  number_ = entry->second;
  if (!is_new) return;
  sites_.push_back(&site);
  if (launch_.info.grid.count() > Layout::kMostBlocks) give_up("has more than 16 million blocks");
  if (sites_.size() > Layout::kMostSites) give_up("runs more than 16,000 instructions that use memory");
}

inline bool Races::can_go_on(const Access& access) {
  if (sites_[number_] != &access.site && !has_given_up_) number(access.site);
  if (access.block.order.latest() >= layout_.last_tick()) give_up("synchronises too often for a grid of its size");
  if (launch_.causality.is_full()) give_up("fences and acquires more than 33 million times");
  return !has_given_up_;
}

// A volatile access to shared memory is plain in optimised code, and is taken so in a build with -G too. A store that
// comes straight after a fence is taken for a flag.
inline Use Races::use_of(const Access& access) const {
  Site& site = access.site;
  if (access.manner == Access::Manner::kOnMbarrier) return access.writes ? kWrite : kStrongRead;
  const bool is_shared = access.owner != nullptr;
  const bool follows_fence = std::exchange(access.state().has_just_fenced, false);
  if (follows_fence && is_shared && access.writes && site.role == Role::kAccess) launch_.learn(site.is_flag_store);
  const bool is_shared_volatile =
      is_shared && site.scope == Scope::kSystem && !site.is_atomic && site.role == Role::kAccess;
  const bool is_strong = (site.scope != Scope::kNone && !is_shared_volatile) || site.is_flag_store;
  if (access.writes) return is_strong ? kStrongWrite : kWrite;
  return is_strong ? kStrongRead : kRead;
}

inline Races::Visit Races::plan_for(const Access& access, Use use) const {
  BlockOrder& order = access.block.order;
  const Site& site = access.site;
  const u32 block = access.block.id, thread = access.thread(0);
  Stamp stamp = layout_.make(thread, number_, block, order.stamp(access.warp));
  if (access.manner == Access::Manner::kInFlight) {
    // The warps of a warpgroup read as one, so that a cell can remember two warpgroups.
    const u32 named = site.role == Role::kProduct ? access.warp / 4 * 128 : thread;
    stamp = layout_.make(named, number_, block, access.state().flight) | Layout::kAsynchronous;
  }
  const Stamp block_bits = layout_.block_bits() | Layout::kAsynchronous;
  return {access,
          use,
          stamp,
          layout_.make(thread, 0, block, 0),
          block_bits | Layout::kThread,
          block_bits,
          layout_.make(0, 0, 0, order.floor()),
          access.actor ? 0U : 31U};
}

void Races::add(const Access& access) {
  if (!can_go_on(access)) return;
  const Site& site = access.site;
  const Use use = use_of(access);
  const bool is_strong = use >= kStrongWrite;
  if (access.manner != Access::Manner::kOnMbarrier) has_strong_accesses_ = has_strong_accesses_ || is_strong;
  has_narrow_scopes_ = has_narrow_scopes_ || (site.scope == Scope::kBlock && access.used != nullptr);
  if (access.manner == Access::Manner::kDirect) {
    note_idioms(access, use);
    // A volatile load from shared memory looks plain.
    if (is_strong || (access.owner != nullptr && !access.writes && !released_.empty())) synchronise(access, use);
  }

  if (access.owner == nullptr && launch_.is_attempt()) return;

  Visit plan = plan_for(access, use);
  if (access.owner != nullptr) {
    plan.is_put_off = put_off(plan);
    if (plan.is_put_off && (pages_of(access) & (access.block.written_pages | access.block.copied_pages)) == 0) return;
  }
  const auto visit_page = [&](u32 lanes) {
    visit(plan, access.shadow().page_at(access.offset(lowest_bit(lanes))), lanes);
  };
  const u32 lanes = access.writes ? access.lanes : outer_readers(access);
  if (access.shape.is_within(round_down(access.shape.lowest, ShadowPage::kBytes), ShadowPage::kBytes - 1)) {
    visit_page(lanes);
  } else {
    for_each_page(access.addresses, lanes, visit_page);
  }

  if (site.role == Role::kSmallCopy && access.writes) {
    WarpState& warp = access.state();
    PendingCopy& copy =
        warp.copies.pending.emplace_back(PendingCopy{plan.stamp, warp.flight, access.lanes, access.bytes});
    for (const unsigned lane : SetBits(access.lanes)) copy.offsets[lane] = low_word(access.offset(lane));
  }
}

// For any access to shared memory. Returns whether it is a load that is to leave no stamps for now. The other blocks of
// a cluster are not ordered by a block's barrier, so there every load leaves them.
inline bool Races::put_off(const Visit& plan) {
  constexpr size_t kMostUnstamped = 2048;
  const Access& access = plan.access;
  BlockState& block = access.block;
  if (block.cluster.size() != 1) return false;
  if (block.unstamped_floor != block.order.floor()) {
    block.unstamped_floor = block.order.floor();
    block.unstamped.clear();
    block.unstamped_pages = block.written_pages = 0;
  }
  const u64 pages = pages_of(access);
  const bool is_plain = access.site.role == Role::kAccess && !access.actor;
  if (access.writes) (is_plain ? block.written_pages : block.copied_pages) |= pages;
  if (access.writes ? (block.unstamped_pages & pages) != 0 : block.unstamped.size() == kMostUnstamped)
    stamp_reads(plan);
  if (plan.use != kRead || !is_plain) return false;

  block.unstamped_pages |= pages;
  UnstampedRead& read = block.unstamped.emplace_back();
  read.stamp = plan.stamp;
  read.lanes = outer_readers(access);
  read.bytes = access.bytes;
  const Addresses& addresses = access.addresses;
#pragma GCC unroll 8
  for (unsigned lane = 0; lane < 32; ++lane) read.offsets[lane] = low_word(addresses[lane]) & sm::kSharedOffsetMask;
  return true;
}

// `plan` is that of any access of the block since its last barrier.
void Races::stamp_reads(Visit plan) {
  BlockState& block = plan.access.block;
  plan.use = kRead;
  plan.lane_bits = 31;
  for (const UnstampedRead& read : block.unstamped) {
    plan.stamp = read.stamp;
    plan.thread = read.stamp & plan.thread_bits;
    for_each_page(read.offsets, read.lanes, [&](u32 lanes) {
      ShadowPage& page = block.shared_shadow.page_at(read.offsets[lowest_bit(lanes)]);
      remember(plan, page, {page, read.offsets, lanes, read.bytes}, lanes);
    });
  }
  block.unstamped.clear();
  block.unstamped_pages = 0;
}

void Races::visit(const Visit& plan, ShadowPage& page, u32 lanes) {
  const Access& access = plan.access;
  const Cells cells(page, access.addresses, lanes, access.bytes);

  // Shared memory that only its own block has written, and not since the last barrier, holds nothing to race a read.
  const bool is_own_and_plain = access.owner == &access.block && access.site.role == Role::kAccess;
  if (access.writes) page.latest_write = std::max(page.latest_write, is_own_and_plain ? plan.stamp : ~Stamp{0});
  const bool is_settled = is_own_and_plain && !access.writes && page.latest_write < plan.floor;

  const u32 agreeing = plan.use == kWrite ? overwrite(plan, page, cells, lanes) : 0;
  for (const unsigned use : SetBits(is_settled ? 0 : conflicts_of(plan.use, has_narrow_scopes_)))
    compare_with(plan, static_cast<Use>(use), page, cells, lanes & ~agreeing);
  if (plan.use != kWrite && !plan.is_put_off) remember(plan, page, cells, lanes);
}

// Returns the lanes that write what another thread has written there already, which changes nothing for a reader.
inline u32 Races::overwrite(const Visit& plan, ShadowPage& page, const Cells& cells, u32 lanes) {
  Stamp* writes = page.get(kWrite);
  u32 agreeing = 0;
  for (const unsigned lane : SetBits(lanes)) {
    for (Stamp& cell : std::span(writes + cells.first[lane], cells.count)) {
      const bool agrees = !plan.is_plainly_ordered(cell, lane) && !is_known_to_have_landed(plan.access, cell) &&
                          judge(conflict(plan.access, lane, cell, kWrite), kWrite);
      agreeing |= u32{agrees} << lane;
      cell = plan.stamp_of(lane) | (agrees ? Layout::kAgreed : 0);
    }
  }
  return agreeing;
}

inline void Races::compare_with(const Visit& plan, Use earlier_use, const ShadowPage& page, const Cells& cells,
                                u32 lanes) {
  const Access& access = plan.access;
  const bool needs_proxy_fence =
      earlier_use == kWrite && access.manner == Access::Manner::kInFlight && access.owner != nullptr && !access.writes;
  const bool is_non_coherent = access.site.is_non_coherent;
  for (const bool second : {false, true}) {
    const Stamp* others = page.find(earlier_use, second);
    if (others == nullptr) continue;
    for (const unsigned lane : SetBits(lanes)) {
      for (const Stamp cell : std::span(others + cells.first[lane], cells.count)) {
        if (cell == 0 || is_known_to_have_landed(access, cell)) continue;
        // No barrier makes another thread's store safe for a non-coherent load.
        const bool is_known = (is_non_coherent ? plan.is_own(cell, lane) : plan.is_plainly_ordered(cell, lane)) ||
                              (earlier_use == kStrongWrite && has_observed(access, lane, page, cells.first[lane]));
        if (!is_known) judge(conflict(access, lane, cell, earlier_use), plan.use);
        if (needs_proxy_fence) check_proxy(conflict(access, lane, cell, earlier_use));
      }
    }
  }
}

// The access becomes the latest of its use, and the one that it displaces may become the second. The best second is of
// another block, and then of another warp, as that is the least likely to be ordered before whatever comes next.
// `plan` is a copy, which the compiler need not read again after each store.
inline void Races::remember(Visit plan, ShadowPage& page, const Cells& cells, u32 lanes) {
  Stamp* latest = page.get(plan.use);
  Stamp* second = page.find(plan.use, true);
  // 0 for the same warp. A block's bits lie above a thread's, so any other block is farther than any other warp.
  const Stamp warp_bits = plan.thread_bits & ~Stamp{31} & ~Layout::kAsynchronous;
  const auto distance = [&](Stamp other) { return (other ^ plan.stamp) & warp_bits; };
  // The flights of one thread end in their order.
  const auto is_earlier_flight = [&](Stamp other, unsigned lane) {
    return (plan.stamp & Layout::kAsynchronous) != 0 && ((other ^ plan.stamp_of(lane)) & plan.thread_bits) == 0;
  };
  for (const unsigned lane : SetBits(lanes)) {
    for (u32 cell = cells.first[lane], end = cell + cells.count; cell < end; ++cell) {
      const Stamp displaced = std::exchange(latest[cell], plan.stamp_of(lane));
      if (plan.is_plainly_ordered(displaced, lane) || is_earlier_flight(displaced, lane)) continue;
      if (second == nullptr) second = page.get(plan.use, true);
      const Stamp kept = second[cell];
      const bool is_kept_useless = distance(kept) == 0 || plan.is_plainly_ordered(kept, lane);
      if (is_kept_useless || distance(displaced) > (distance(kept) & ~Layout::kThread)) second[cell] = displaced;
    }
  }
}

void Races::complete(BlockState& block, unsigned warp, const PendingCopy& copy) {
  const Stamp done = layout_.make(warp * 32, Layout::site(copy.stamp), block.id, block.order.stamp(warp));
  for (const unsigned lane : SetBits(copy.lanes)) {
    ShadowPage& page = block.shared_shadow.page_at(copy.offsets[lane]);
    for (Stamp& cell : std::span(page.get(kWrite) + (copy.offsets[lane] % ShadowPage::kBytes >> page.shift()),
                                 copy.bytes >> page.shift())) {
      if (cell == copy.stamp + lane) cell = done + lane;
    }
  }
}

std::vector<Footprint> Races::footprints(const UsedAllocation& used) const {
  std::map<std::pair<Use, u32>, Footprint> by_site;
  used.shadow.for_each_page([&](u64 offset, const ShadowPage& page) {
    for (const Use use : {kWrite, kRead, kStrongWrite, kStrongRead}) {
      const Stamp* cells = page.find(use);
      for (size_t first = 0, end = 0; cells != nullptr && first < page.cells(); first = end) {
        const u32 site = Layout::site(cells[first]);
        for (end = first + 1; end < page.cells() && Layout::site(cells[end]) == site;) ++end;
        if (site == 0) continue;
        const u64 start = used.base() + offset + (first << page.shift());
        Footprint& footprint = by_site[{use, site}];
        if (footprint.work == nullptr) {
          footprint = {launch_.work,
                       sites_[site],
                       is_writing(use),
                       use >= kStrongWrite,
                       {},
                       start,
                       launch_.info.grid.position(layout_.block(cells[first])),
                       launch_.info.block.position(Layout::thread(cells[first]))};
        }
        footprint.runs.append({start, start + ((end - first) << page.shift())});
      }
    }
  });
  std::vector<Footprint> all;
  all.reserve(by_site.size());
  for (auto& [key, footprint] : by_site) all.push_back(std::move(footprint));
  return all;
}

}  // namespace wg::check
