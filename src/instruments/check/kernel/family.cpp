#include "instruments/check/kernel/family.h"

#include "instruments/check/kernel/races.h"

namespace wg::check {
namespace {

enum class Kinship : u8 { kBefore, kUnordered, kAncestor, kDescendant };

Use use_of(const Footprint& footprint) {
  if (footprint.is_strong) return footprint.writes ? kStrongWrite : kStrongRead;
  return footprint.writes ? kWrite : kRead;
}

bool conflict(Use one, Use other) {
  return (is_writing(one) || is_writing(other)) && (one < kStrongWrite || other < kStrongWrite);
}

bool is_sibling_before(const Relative& earlier, const Relative& later) {
  if (earlier.is_tail || later.is_tail) return later.is_tail && (!earlier.is_tail || earlier.number < later.number);
  if (earlier.stream == later.stream) return earlier.number < later.number;
  const auto waited = later.waited.find(earlier.stream);
  return waited != later.waited.end() && waited->second >= earlier.number;
}

// What one member is to another. A member counts as its own ancestor.
Kinship kinship_of(const Relative* earlier, const Relative* later) {
  const bool is_deeper = earlier->depth > later->depth;
  while (earlier->depth > later->depth) earlier = earlier->parent;
  while (later->depth > earlier->depth) later = later->parent;
  if (earlier == later) return is_deeper ? Kinship::kDescendant : Kinship::kAncestor;
  while (earlier->parent != later->parent) {
    earlier = earlier->parent;
    later = later->parent;
  }
  return is_sibling_before(*earlier, *later) ? Kinship::kBefore : Kinship::kUnordered;
}

// A flag with no fence tells only that loads are done.
bool precedes_launch(Stamp stamp, Use use, const Relative::Past& past, Relative& child) {
  if (child.knowledge == nullptr) {
    child.knowledge = std::make_unique<Knowledge>();
    child.knowledge->learn(child.launched);
  }
  const StampLayout layout(past.grid.count());
  const Event event{layout.block(stamp), StampLayout::thread(stamp) / 32, layout.tick(stamp)};
  return child.knowledge->covers(past.causality, event) ||
         (!is_writing(use) && child.knowledge->covers(past.causality, {unfenced(event.agent), event.warp, event.tick}));
}

// Visits the first address of each stretch of cells that one warp stamped at once. Work in flight is left out.
void for_each_stamp(UsedAllocation& used, Use use, Run run, const std::function<void(u64, Stamp)>& visit) {
  constexpr Stamp kLane = 31;
  while (run.start < run.end) {
    const ShadowPage& page = used.shadow.page_at(run.start - used.base());
    const u64 end = std::min(run.end, round_down(run.start, ShadowPage::kBytes) + ShadowPage::kBytes);
    const u64 step = u64{1} << page.shift();
    for (const bool second : {false, true}) {
      const Stamp* cells = page.find(use, second);
      Stamp previous = 0;
      for (u64 at = round_down(run.start, step); cells != nullptr && at < end; at += step) {
        const Stamp stamp = cells[at % ShadowPage::kBytes >> page.shift()];
        const bool is_repeat = (std::exchange(previous, stamp) | kLane) == (stamp | kLane);
        if (stamp != 0 && !is_repeat && (stamp & StampLayout::kAsynchronous) == 0)
          visit(std::max(at, run.start), stamp);
      }
    }
    run.start = end;
  }
}

bool may_pass_flag(const Footprint& giver, const Footprint& taker) {
  return giver.site != nullptr && taker.site != nullptr && giver.site->precedes_flag && taker.site->follows_poll;
}

u64 place_of(const Footprint& footprint) {
  return footprint.site != nullptr ? address_of(footprint.site) : footprint.work->stack;
}

std::string_view noun_for(const Footprint& footprint) {
  using Kind = hooks::Operation::Kind;
  return footprint.work->kind == Kind::kKernel ? "a grid" : footprint.work->kind == Kind::kCopy ? "a copy" : "a fill";
}

}  // namespace

// What came before an earlier launch in its stream comes before it too.
Relative& Family::add_child(Relative& parent, const hooks::Child& child, NodeId launched, Causality& causality) {
  Relative& added = members_.emplace_back(Relative{.parent = &parent,
                                                   .depth = parent.depth + 1,
                                                   .number = child.number,
                                                   .stream = child.stream,
                                                   .is_tail = child.is_tail,
                                                   .launched = launched});
  added.overlapping = child.is_tail ? parent.overlapping : &added;
  const auto wait_for = [&](u64 stream, u64 number) {
    if (stream != added.stream) added.waited[stream] = std::max(added.waited[stream], number);
  };
  for (const u64 number : child.after) {
    const Relative& earlier = *parent.children[number];
    added.launched = causality.join(added.launched, earlier.launched);
    wait_for(earlier.stream, number);
    for (const auto& [stream, last] : earlier.waited) wait_for(stream, last);
  }
  parent.children.push_back(&added);
  return added;
}

void Family::add(Relative& member, const std::shared_ptr<Allocation>& allocation, const Footprint& footprint) {
  for (Relative* child = member.overlapping; child != nullptr; child = child->parent->overlapping) {
    if (child->parent->past != nullptr) {
      compare_with_parent(*child, *allocation, footprint);
    } else {
      child->parent->held.push_back({child, allocation, footprint});
      holders_.insert(child->parent);
    }
  }
  if (member.parent == nullptr) return;  // The root is everyone's ancestor.

  Footprint bare = footprint;
  bare.runs = {};
  const Toucher own{&member, std::make_shared<const Footprint>(std::move(bare))};
  const Use use = use_of(footprint);
  auto& [latest, second] = touchers_[use];
  for (const Run run : footprint.runs.all()) {
    compare_with_others(own, *allocation, use, run);
    for (const auto& [begin, end, displaced] : latest.within(run.start, run.end)) {
      const Kinship kinship = kinship_of(displaced.member, &member);
      if (kinship == Kinship::kUnordered || kinship == Kinship::kDescendant) second.assign(begin, end, displaced);
    }
    latest.assign(run.start, run.end, own);
  }
}

void Family::compare_with_others(const Toucher& own, const Allocation& allocation, Use use, Run run) {
  for (const Use earlier_use : {kWrite, kRead, kStrongWrite, kStrongRead}) {
    if (!conflict(earlier_use, use)) continue;
    for (const RangeMap<Toucher>& touchers : touchers_[earlier_use]) {
      for (const auto& [begin, end, other] : touchers.within(run.start, run.end)) {
        if (kinship_of(other.member, own.member) == Kinship::kUnordered)
          report(allocation, *other.footprint, *own.footprint, begin, false);
      }
    }
  }
}

void Family::compare_with_parent(Relative& child, const Allocation& allocation, const Footprint& footprint) {
  Relative::Past& past = *child.parent->past;
  const auto used = past.used.find(&allocation);
  if (used == past.used.end()) return;
  const StampLayout layout(past.grid.count());
  for (const Use use : {kWrite, kRead, kStrongWrite, kStrongRead}) {
    if (!conflict(use, use_of(footprint))) continue;
    const auto judge = [&](u64 address, Stamp stamp) {
      const Site* site = past.sites[StampLayout::site(stamp)];
      if (process_.findings.is_known(FindingKind::kStreamRace, address_of(site), place_of(footprint)) ||
          precedes_launch(stamp, use, past, child))
        return;
      const Footprint of_parent{.work = past.work,
                                .site = site,
                                .writes = is_writing(use),
                                .witness_address = address,
                                .witness_block = past.grid.position(layout.block(stamp)),
                                .witness_thread = past.block.position(StampLayout::thread(stamp))};
      report(allocation, of_parent, footprint, address, true);
    };
    for (const Run run : footprint.runs.all()) for_each_stamp(used->second, use, run, judge);
  }
}

void Family::report(const Allocation& allocation, const Footprint& one, const Footprint& other, u64 address,
                    bool is_parent) {
  Findings& findings = process_.findings;
  if (may_pass_flag(one, other) || may_pass_flag(other, one))
    return findings.forgive(Exemption::kKernelFlags, one.site, other.site);
  if (!findings.is_new(FindingKind::kStreamRace, place_of(one), place_of(other))) return;
  const std::string place = Allocations::describe(allocation, address);
  findings.report(
      {FindingKind::kStreamRace,
       is_parent ? text("a kernel and {} that descends from it both use {}, and the kernel's access is not ordered "
                        "before the launch",
                        noun_for(other), place)
                 : text("{} and {}, which kernels have launched, both use {}, and nothing orders them", noun_for(one),
                        noun_for(one) == noun_for(other) ? "another" : noun_for(other), place),
       is_parent ? "put __syncthreads() between the access and the launch; to use a child's results, or what other "
                   "blocks write, launch into cudaStreamTailLaunch"
                 : "launch both into one stream, join their streams with an event, or launch the second into "
                   "cudaStreamTailLaunch; each block has a default stream of its own",
       {process_.order.party_of(one, address), process_.order.party_of(other, address)},
       process_.allocations.history_of(allocation)});
}

void Family::keep(Relative& parent, std::unique_ptr<Relative::Past> past) {
  parent.past = std::move(past);
  holders_.insert(&parent);
  for (const Relative::Held& held : std::exchange(parent.held, {}))
    compare_with_parent(*held.child, *held.allocation, held.footprint);
}

void Family::end(Relative& member) {
  member.past = nullptr;
  for (Relative* child : std::exchange(member.children, {})) child->knowledge = nullptr;
  holders_.erase(&member);
}

void Family::forget(const Allocation& heap, Run bytes) {
  for (Touchers& both : touchers_) {
    for (RangeMap<Toucher>& touchers : both) touchers.erase(bytes.start, bytes.end);
  }
  Runs forgotten;
  forgotten.append(bytes);
  for (Relative* holder : holders_) {
    for (Relative::Held& held : holder->held) held.footprint.runs.subtract(forgotten);
    std::erase_if(holder->held, [](const Relative::Held& held) { return held.footprint.runs.empty(); });
    if (holder->past == nullptr) continue;
    if (const auto used = holder->past->used.find(&heap); used != holder->past->used.end())
      used->second.shadow.clear(bytes.start - used->second.base(), bytes.end - bytes.start);
  }
}

}  // namespace wg::check
