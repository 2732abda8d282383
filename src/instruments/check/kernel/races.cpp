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

// A volatile access to shared memory is plain in optimised code, and is taken so in a build with -G too. A store that
// comes straight after a fence is taken for a flag.
Use use_of(const Access& access) {
  Site& site = access.site;
  if (access.manner == Access::Manner::kOnMbarrier) return access.writes ? kWrite : kStrongRead;
  const bool is_shared = access.owner != nullptr;
  if (std::exchange(access.state().has_just_fenced, false) && is_shared && access.writes && site.role == Role::kAccess)
    site.is_flag_store = true;
  const bool is_shared_volatile =
      is_shared && site.scope == Scope::kSystem && !site.is_atomic && site.role == Role::kAccess;
  const bool is_strong = (site.scope != Scope::kNone && !is_shared_volatile) || site.is_flag_store;
  if (access.writes) return is_strong ? kStrongWrite : kWrite;
  return is_strong ? kStrongRead : kRead;
}

inline bool is_known_to_have_landed(const Access& access, Stamp earlier) {
  return (earlier & Layout::kAsynchronous) != 0 && std::ranges::count(access.state().landed, earlier) != 0;
}

// A cell remembers two readers, so of neighbouring lanes that read one address, the first and the last will do.
u32 outer_readers(const Access& access) {
  u32 repeats = 0;
  for (unsigned lane = 1; lane < 32; ++lane)
    repeats |= u32{access.addresses[lane] == access.addresses[lane - 1]} << lane;
  repeats &= access.lanes & access.lanes << 1;
  return access.lanes & ~(repeats & repeats >> 1);
}

}  // namespace

struct Races::Visit {
  const Access& access;
  Use use;
  Stamp stamp;  // Of lane 0.
  // An earlier stamp is plainly ordered if it is of the same thread, or of the same block before its last barrier.
  Stamp thread, thread_bits, block_bits, floor;
  u32 lane_bits;  // None if one lane acts for all.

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
  std::array<u32, 32> first;
  u32 count;
};

Races::Races(LaunchState& launch) : launch_(launch), layout_(launch.info.grid.count()) {}

bool Races::can_go_on(const Access& access) {
  Site& site = access.site;
  if (site.launch != launch_.info.id && !has_given_up_) {
    site.launch = launch_.info.id;
    site.number = low_word(sites_.size());
    sites_.push_back(&site);
  }
  const std::string_view limit =
      launch_.info.grid.count() > Layout::kMostBlocks      ? "has more than 16 million blocks"
      : sites_.size() > Layout::kMostSites                 ? "runs more than 16,000 instructions that use memory"
      : access.block.order.latest() >= layout_.last_tick() ? "synchronises too often for a grid of its size"
      : launch_.causality.is_full()                        ? "fences and acquires more than 33 million times"
                                                           : "";
  if (!limit.empty() && !has_given_up_) {
    has_given_up_ = true;
    launch_.process.findings.note_incomplete(text("{} {}, so the rest of that launch is not checked for races",
                                                  name_in_message(launch_.work->kernel_name), limit),
                                             "check it on a smaller problem");
  }
  return !has_given_up_;
}

Races::Visit Races::plan_for(const Access& access, Use use) const {
  BlockOrder& order = access.block.order;
  const Site& site = access.site;
  const u32 block = access.block.id, thread = access.thread(0);
  Stamp stamp = layout_.make(thread, site.number, block, order.stamp(access.warp));
  if (access.manner == Access::Manner::kInFlight) {
    // The warps of a warpgroup read as one, so that a cell can remember two warpgroups.
    const u32 named = site.role == Role::kProduct ? access.warp / 4 * 128 : thread;
    stamp = layout_.make(named, site.number, block, access.state().flight) | Layout::kAsynchronous;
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
    if (is_strong || (access.owner != nullptr && !access.writes)) synchronise(access, use);
  }

  const Visit plan = plan_for(access, use);
  Shadow& shadow = access.shadow();
  u64 page = access.addresses[lowest_bit(access.lanes)] / ShadowPage::kBytes;
  u32 lanes = 0;
  for (const unsigned lane : SetBits(access.writes ? access.lanes : outer_readers(access))) {
    if (const u64 own = access.addresses[lane] / ShadowPage::kBytes; own != page) {
      visit(plan, shadow.page_at(access.offset(lowest_bit(lanes))), lanes);
      page = own;
      lanes = 0;
    }
    lanes |= 1U << lane;
  }
  visit(plan, shadow.page_at(access.offset(lowest_bit(lanes))), lanes);

  if (site.role == Role::kSmallCopy && access.writes) {
    WarpState& warp = access.state();
    PendingCopy& copy =
        warp.copies.pending.emplace_back(PendingCopy{plan.stamp, warp.flight, access.lanes, access.bytes});
    for (const unsigned lane : SetBits(access.lanes)) copy.offsets[lane] = low_word(access.offset(lane));
  }
}

void Races::visit(const Visit& plan, ShadowPage& page, u32 lanes) {
  const Access& access = plan.access;
  page.refine(lowest_bit(access.bytes));
  Cells cells;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  cells.count = access.bytes >> page.shift();
  for (const unsigned lane : SetBits(lanes))
    cells.first[lane] = low_word(access.addresses[lane] % ShadowPage::kBytes) >> page.shift();

  // Shared memory that only its own block has written, and not since the last barrier, holds nothing to race a read.
  const bool is_own_and_plain = access.owner == &access.block && access.site.role == Role::kAccess;
  if (access.writes) page.latest_write = std::max(page.latest_write, is_own_and_plain ? plan.stamp : ~Stamp{0});
  const bool is_settled = is_own_and_plain && !access.writes && page.latest_write < plan.floor;

  const u32 agreeing = plan.use == kWrite ? overwrite(plan, page, cells, lanes) : 0;
  for (const unsigned use : SetBits(is_settled ? 0 : conflicts_of(plan.use, has_narrow_scopes_)))
    compare_with(plan, static_cast<Use>(use), page, cells, lanes & ~agreeing);
  if (plan.use != kWrite) remember(plan, page, cells, lanes);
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
