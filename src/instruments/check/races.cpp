#include "instruments/check/races.h"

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

u64 word_of(const Access& access, unsigned lane) {
  return (access.used != nullptr ? access.addresses[lane]
                                 : u64{1} << 63 | u64{access.owner->id} << 24 | access.offset(lane)) &
         ~u64{3};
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

  bool is_plainly_ordered(Stamp earlier, unsigned lane) const {
    const Stamp difference = earlier ^ (thread + lane);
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

// A warp that spins on a lock would otherwise add a node at every try.
void Races::publish(const Access& access, Released& released, u64 word) {
  const BlockOrder& order = access.block.order;
  if (!access.site.is_atomic) released = {};
  const std::pair published{word, order.fenced(access.warp, false)};
  WarpState& warp = access.block.warps[access.warp];
  const bool is_own_block = released.own_block == access.block.id;
  if (warp.published == published && is_own_block && released.to_own != 0) return;
  warp.published = published;
  if (!is_own_block) released.to_own = 0;
  released.own_block = access.block.id;
  for (const NodeId node : order.fenced(access.warp, false))
    released.to_own = launch_.causality.join(released.to_own, node);
  if (access.used != nullptr && access.site.scope == Scope::kBlock) return;
  for (const NodeId node : order.fenced(access.warp, true))
    released.to_any = launch_.causality.join(released.to_any, node);
}

// Every strong read acquires, with or without a fence after it. A strong write releases only what a fence before it
// did.
void Races::synchronise(const Access& access, Use use) {
  BlockOrder& order = access.block.order;
  const bool acquires = !access.writes || access.site.gives_old_value;
  const bool releases = use == kStrongWrite && order.fenced(access.warp, false) != std::array<NodeId, 2>{};
  if (released_.empty() && !releases) return;
  u64 previous = 0;
  for (const unsigned lane : SetBits(access.lanes)) {
    const u64 word = word_of(access, lane);
    if (word == previous) continue;
    previous = word;
    const auto found = releases ? released_.try_emplace(word).first : released_.find(word);
    if (found == released_.end()) continue;
    Released& released = found->second;
    if (acquires && released.own_block == access.block.id) order.acquire(access.warp, released.to_own);
    if (acquires && (access.used == nullptr || access.site.scope != Scope::kBlock))
      order.acquire(access.warp, released.to_any);
    if (releases) {
      publish(access, released, word);
    } else if (access.writes && access.site.overwrites && !access.site.is_atomic) {
      released_.erase(found);
    }
  }
}

// What race_idioms.cpp goes by.
void Races::note_idioms(const Access& access, Use use) {
  Site& site = access.site;
  WarpState& warp = access.block.warps[access.warp];
  if (use >= kStrongWrite && !site.is_atomic && access.used != nullptr) {
    if (access.writes) flags_stored_[access.block.id] = access.block.order.latest();
    access.block.has_polled = access.block.has_polled || !access.writes;
  }
  const unsigned first = lowest_bit(access.lanes);
  if (use == kRead) {
    warp.loaded = &site;
    warp.loaded_lane = first;
    warp.loaded_address = word_of(access, first);
  }
  if (use == kWrite) warp.stored[warp.stores++ % warp.stored.size()] = {&site, access.lanes};
  const bool follows_load = warp.loaded != nullptr && bit(access.lanes, warp.loaded_lane) &&
                            word_of(access, warp.loaded_lane) == warp.loaded_address;
  if (site.is_atomic && follows_load) warp.loaded->precedes_atomic = true;
}

void Races::add(const Access& access) {
  if (!can_go_on(access)) return;
  Site& site = access.site;
  WarpState& warp = access.block.warps[access.warp];
  // A volatile store to shared memory looks plain. One that comes straight after a fence is taken for a flag.
  const bool is_shared_store = access.owner != nullptr && access.writes && site.role == Role::kAccess;
  if (warp.has_just_fenced && is_shared_store) site.is_flag_store = true;
  warp.has_just_fenced = false;
  const bool is_strong = site.scope != Scope::kNone || site.is_flag_store;
  const Use use = access.writes ? (is_strong ? kStrongWrite : kWrite) : is_strong ? kStrongRead : kRead;
  has_strong_accesses_ = has_strong_accesses_ || is_strong;
  has_narrow_scopes_ = has_narrow_scopes_ || (site.scope == Scope::kBlock && access.used != nullptr);
  note_idioms(access, use);
  // A volatile load from shared memory looks plain.
  if (is_strong || (access.owner != nullptr && !access.writes)) synchronise(access, use);

  BlockOrder& order = access.block.order;
  const bool is_in_flight = access.writes && access.owner != nullptr && site.role != Role::kAccess;
  const Stamp thread = layout_.make(access.warp * 32, 0, access.block.id, 0),
              block_bits = layout_.block_bits() | Layout::kAsynchronous;
  const Stamp stamp =
      layout_.make(access.warp * 32, site.number, access.block.id,
                   site.is_asynchronous() && is_in_flight ? order.stamp_asynchronous() : order.stamp(access.warp));
  const Visit plan{access,
                   use,
                   stamp | (is_in_flight ? Layout::kAsynchronous : 0),
                   thread,
                   block_bits | Layout::kThread,
                   block_bits,
                   layout_.make(0, 0, 0, order.floor())};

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

  if (site.role == Role::kSmallCopy && is_in_flight) {
    PendingCopy& copy =
        warp.copies.emplace_back(PendingCopy{plan.stamp, access.lanes, access.bytes, warp.committed_groups});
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
      Stamp result = plan.stamp + lane;
      if (!plan.is_plainly_ordered(cell, lane)) judge(plan, lane, cell, kWrite, result);
      agreeing |= u32{(result & Layout::kAgreed) != 0} << lane;
      cell = result;
    }
  }
  return agreeing;
}

inline void Races::compare_with(const Visit& plan, Use earlier_use, const ShadowPage& page, const Cells& cells,
                                u32 lanes) {
  const Access& access = plan.access;
  const bool needs_proxy_fence =
      earlier_use == kWrite && access.site.role == Role::kBulkCopy && access.owner != nullptr && !access.writes;
  for (const bool second : {false, true}) {
    const Stamp* others = page.find(earlier_use, second);
    if (others == nullptr) continue;
    for (const unsigned lane : SetBits(lanes)) {
      for (const Stamp cell : std::span(others + cells.first[lane], cells.count)) {
        const bool is_known = plan.is_plainly_ordered(cell, lane) ||
                              (earlier_use == kStrongWrite && has_observed(access, lane, page, cells.first[lane]));
        Stamp unused = 0;
        if (!is_known) judge(plan, lane, cell, earlier_use, unused);
        if (needs_proxy_fence) check_proxy(access, lane, cell);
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
  const Stamp warp_bits = plan.thread_bits & ~Stamp{31};
  const auto distance = [&](Stamp other) { return (other ^ plan.thread) & warp_bits; };
  for (const unsigned lane : SetBits(lanes)) {
    for (u32 cell = cells.first[lane], end = cell + cells.count; cell < end; ++cell) {
      const Stamp displaced = std::exchange(latest[cell], plan.stamp + lane);
      if (plan.is_plainly_ordered(displaced, lane)) continue;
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

// Whoever has read the latest strong write to a word comes after it, and after the atomics before it. So the last block
// to count itself in may reset the counter with a plain store.
bool Races::has_observed(const Access& access, unsigned lane, const ShadowPage& page, u32 cell) const {
  const Stamp latest = page.find(kStrongWrite)[cell];
  if (access.site.scope != Scope::kNone || latest == 0) return false;
  if (sites_[Layout::site(latest)]->gives_old_value && is_ordered(access, lane, latest)) return true;
  const Stamp* reads = page.find(kStrongRead);
  return reads != nullptr && reads[cell] != 0 && is_ordered(access, lane, reads[cell]);
}

bool Races::is_ordered(const Access& access, unsigned lane, Stamp earlier) const {
  const u32 block = layout_.block(earlier), thread = Layout::thread(earlier);
  const Tick tick = layout_.tick(earlier);
  BlockOrder& order = access.block.order;
  if ((earlier & Layout::kAsynchronous) == 0)
    return (block == access.block.id && order.has_met(access.warp, lane, thread, tick)) ||
           order.has_learnt(access.warp, block, thread / 32, tick);
  if (sites_[Layout::site(earlier)]->is_asynchronous())
    return order.has_learnt(access.warp, block, kAsynchronousAgent, tick);
  return access.site.role == Role::kSmallCopy && thread == access.warp * 32 + lane;
}

void Races::judge(const Visit& plan, unsigned lane, Stamp earlier, Use earlier_use, Stamp& result) {
  const Access& access = plan.access;
  const Site &site = access.site, &other = *sites_[Layout::site(earlier)];
  const bool is_same_block = layout_.block(earlier) == access.block.id;
  if (plan.use >= kStrongWrite && earlier_use >= kStrongWrite &&
      (is_same_block || access.owner != nullptr || std::min(site.scope, other.scope) > Scope::kBlock))
    return;
  if (is_idiom(access, lane, earlier, earlier_use) || is_ordered(access, lane, earlier)) return;
  if (writes_agree(access, lane, earlier, earlier_use)) {
    result |= Layout::kAgreed;
    return;
  }
  report(access, lane, earlier, earlier_use, "nothing orders them", {});
}

// A copy engine reads shared memory through another proxy, which a barrier alone does not order with plain writes.
void Races::check_proxy(const Access& access, unsigned lane, Stamp earlier) {
  if (earlier == 0 || (earlier & Layout::kAsynchronous) != 0 || layout_.block(earlier) != access.block.id) return;
  const BlockOrder& order = access.block.order;
  const Tick tick = layout_.tick(earlier);
  if (order.has_fenced_proxy(Layout::thread(earlier) / 32, tick) || order.has_fenced_proxy(access.warp, tick)) return;
  report(access, lane, earlier, kWrite, "no proxy fence lies between them",
         "put fence.proxy.async after the write, before the barrier that leads to the copy");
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
