#include "instruments/check/kernel/accesses.h"

#include "instruments/check/kernel/access_log.h"
#include "instruments/check/kernel/cluster_order.h"
#include "machine/sm/launch.h"

namespace wg::check {
namespace {

using hooks::AccessKind;
using hooks::Space;
using Role = Site::Role;
using Manner = Access::Manner;

constexpr u64 kOffsetMask = sm::kSharedOffsetMask;
constexpr u32 kLargestPiece = 16, kMbarrierBytes = 8;

template <class Test>
u32 lanes_where(const Addresses& addresses, Test test) {
  u32 lanes = 0;
  for (unsigned lane = 0; lane < 32; ++lane) lanes |= u32{test(addresses[lane])} << lane;
  return lanes;
}

// Those of `lanes` whose bytes are all in an allocation. The first is.
u32 lanes_within(const Access& access, u32 lanes, u64 start, u64 size) {
  const u64 last = size - access.bytes;
  if (access.shape.is_within(start, last)) return lanes;
  return lanes & lanes_where(access.addresses, [=](u64 address) { return address - start <= last; });
}

bool may_hold_variables(const Allocation& allocation) { return allocation.kind >= Allocation::Kind::kOther; }

records::Finding finding_at(const Access& access, FindingKind kind, const std::string& where, std::string remedy) {
  return {kind, text("a kernel {} at {}", access.action(), where), std::move(remedy)};
}

bool adds_to_low_half(const Access& access, unsigned lane) {
  constexpr u32 kHighMagnitude = 0x7fff'0000;
  return is_half(access.dispatch.effects().memory.number) && access.site.data != sass::kZeroRegister &&
         (access.dispatch.read_register(access.warp, false, access.site.data)[lane] & kHighMagnitude) == 0;
}

Manner manner_of(const Site& site) { return site.is_flight() ? Manner::kInFlight : Manner::kDirect; }

}  // namespace

void Accesses::report(const Access& access, unsigned lane, records::Finding finding) {
  if (!launch_.process().findings.is_new(finding.kind, address_of(&access.site))) return;
  finding.parties = {launch_.party(access.action(), access.site, access.block, access.thread(lane))};
  launch_.process().findings.report(std::move(finding));
}

// An atomic on the last two bytes of an array loads and swaps their whole word, or adds zero to its other half.
void Accesses::report_overrun(const Access& access, unsigned lane, u64 bytes_left, records::Finding finding) {
  const bool is_last_half_word = bytes_left == 2 && access.bytes == 4;
  if (is_last_half_word && (access.site.compares || adds_to_low_half(access, lane))) {
    half_outside_.erase(access.addresses[lane]);
    return launch_.forgive(Exemption::kLastHalfWord, &access.site);
  }
  if (!is_last_half_word || access.writes) return report(access, lane, std::move(finding));
  finding.parties = {launch_.party(access.action(), access.site, access.block, access.thread(lane))};
  half_outside_.try_emplace(access.addresses[lane], &access.site, std::move(finding));
}

void Accesses::finish() {
  Findings& findings = launch_.process().findings;
  for (auto& [address, load] : half_outside_) {
    if (findings.is_new(FindingKind::kOutOfBounds, address_of(load.first))) findings.report(std::move(load.second));
  }
  variable_bounds_.report();
}

void Accesses::forget_cluster() {
  uses_reserve = false;
  races_.forget_releases();
  launch_.flights.clear();
  if (launch_.causality.next() != 1) launch_.causality = {};
}

u32 Accesses::aligned_lanes(const Access& access) {
  const u32 wrong =
      access.lanes & lanes_where(access.addresses, [&](u64 address) { return (address & (access.bytes - 1)) != 0; });
  if (wrong == 0) return access.lanes;
  const u64 address = access.addresses[lowest_bit(wrong)];
  const UsedAllocation* used = allocation_at(address);
  const std::string place =
      used != nullptr ? Allocations::describe(*used->allocation, address) : text("address {:#x}", address);
  records::Finding finding =
      finding_at(access, FindingKind::kMisaligned, text("{}, which is no multiple of {}", place, access.bytes),
                 "align the pointer, and every stride, to the size of the type that it is read as");
  if (used != nullptr) finding.memory = launch_.process().allocations.history_of(*used->allocation);
  report(access, lowest_bit(wrong), std::move(finding));
  return access.lanes & ~wrong;
}

UsedAllocation* Accesses::allocation_at(u64 address) {
  for (UsedAllocation* used : recent_) {
    if (used != nullptr && used->allocation->holds(address, 1) && !used->allocation->freed) return used;
  }
  std::shared_ptr<Allocation> allocation = launch_.process().allocations.at(address);
  if (allocation == nullptr) return nullptr;
  UsedAllocation& used = launch_.used[allocation.get()];
  if (used.allocation == nullptr) {
    see_host_writes(*allocation);
    ++allocation->running_launches;
  }
  used.allocation = std::move(allocation);
  return recent_[next_recent_++ % recent_.size()] = &used;
}

void Accesses::report_outside(const Access& access, unsigned lane) {
  const Allocations& allocations = launch_.process().allocations;
  const u64 address = access.addresses[lane];
  if (launch_.process().findings.is_known(allocations.kind_for(address), address_of(&access.site), 0)) return;
  const Allocation* near = access.used != nullptr ? access.used->allocation.get() : nullptr;
  report_overrun(access, lane, near != nullptr ? near->address + near->size - address : 0,
                 allocations.finding_for(text("a kernel {}", access.action()), address, access.bytes));
}

u32 Accesses::lanes_in_heap_blocks(const Access& access) {
  const HeapBlocks& heap = launch_.process().heap;
  u32 inside = access.lanes;
  for (const unsigned lane : SetBits(access.lanes)) {
    const u64 address = access.addresses[lane];
    if (heap.holds(address, access.bytes)) continue;
    inside &= ~(1U << lane);
    report_overrun(access, lane, heap.holds(address, 2) && !heap.holds(address, 3) ? 2 : 0,
                   heap.finding_for(text("a kernel {}", access.action()), address));
  }
  return inside;
}

void Accesses::log_global(Access& access) {
  const Site& site = access.site;
  if (site.scope != Scope::kNone || site.is_atomic || site.is_flag_store || taint_.stores_undefined(access))
    throw hooks::Attempt::GiveUp{};
  for (u32 rest = access.lanes; rest != 0; rest &= ~access.lanes) {
    const u64 first = access.addresses[lowest_bit(rest)];
    AccessLog::Part& part = launch_.log->part_at(first);
    if (access.bytes > part.address + part.size - first) throw hooks::Attempt::GiveUp{};
    access.lanes = lanes_within(access, rest, part.address, part.size);
    if (may_hold_variables(*part.memory.allocation())) variable_bounds_.add(access, launch_.variables.global, ~u64{0});
    launch_.log->add(part, access);
    races_.add(access);
  }
}

void Accesses::check_global(Access& access) {
  if (launch_.is_attempt()) return log_global(access);
  for (u32 rest = access.lanes; rest != 0;) {
    const unsigned first = lowest_bit(rest);
    access.used = allocation_at(access.addresses[first]);
    if (access.used == nullptr || !access.used->allocation->holds(access.addresses[first], access.bytes)) {
      report_outside(access, first);
      rest &= rest - 1;
      continue;
    }
    Allocation& allocation = *access.used->allocation;
    access.lanes = lanes_within(access, rest, allocation.address, allocation.size);
    rest &= ~access.lanes;
    if (allocation.is_heap) access.lanes = lanes_in_heap_blocks(access);
    if (access.lanes == 0) continue;
    if (may_hold_variables(allocation) && !allocation.is_heap)
      variable_bounds_.add(access, launch_.variables.global, ~u64{0});

    // A plain store straight after __threadfence_system is a flag too. A sum with no such fence is only a result.
    QueuedWork& work = *launch_.work;
    const bool follows_fence = work.has_fenced_for_host && access.state().has_just_fenced;
    const bool is_sum =
        access.site.is_atomic && !access.site.overwrites && !access.site.compares && !work.has_fenced_for_host;
    const bool is_flag = (access.site.scope == Scope::kSystem && !is_sum) || (access.writes && follows_fence);
    if (is_flag && allocation.is_on_host) work.talks_to_host = true;
    taint_.move(access, allocation.definedness, allocation.address);
    races_.add(access);
    early_start_.add(access);
  }
}

inline u32 Accesses::lanes_in_shared(const Access& access) {
  const hooks::SharedLayout& shared = launch_.shared;
  const u64 start = uses_reserve ? 0 : shared.start;
  const u64 size = uses_reserve && shared.start == 0 ? launch_.info.shared_bytes : shared.start + shared.bytes - start;
  if (const std::optional<Run> extent = access.extent();
      extent && extent->start >= start && extent->end <= start + size)
    return access.lanes;
  const u64 limit = size >= access.bytes ? size - access.bytes + 1 : 0;
  const u32 inside =
      lanes_where(access.addresses, [=](u64 address) { return (address & kOffsetMask) - start < limit; });
  for (const unsigned lane : SetBits(access.lanes & ~inside)) {
    if (launch_.process().findings.is_known(FindingKind::kOutOfBounds, address_of(&access.site), 0)) break;
    const u64 offset = access.addresses[lane] & kOffsetMask;
    report_overrun(access, lane, start + size - offset,
                   finding_at(access, FindingKind::kOutOfBounds,
                              text("byte {} of shared memory, of which the block has {} bytes",
                                   sign_extend(offset, 24) - shared.start, shared.bytes),
                              "check the index, the size of the __shared__ array, and the launch's dynamic size"));
  }
  return access.lanes & inside;
}

// It is one instruction for the whole warp, which therefore knows of it.
void Accesses::initialise_mbarrier(Access access) {
  const unsigned lane = lowest_bit(access.lanes);
  access.lanes = 1U << lane;
  access.manner = Manner::kOnMbarrier;
  access.owner->shared_definedness.set(access.offset(lane), kMbarrierBytes, {});
  access.owner->mbarriers.erase(low_word(access.offset(lane)));
  access.block.order.synchronise_lanes(access.warp, kEveryLane, true);
  races_.add(access);
  access.block.order.synchronise_lanes(access.warp, kEveryLane, true);
}

void Accesses::check_mbarrier(const Step& step, u32 address) {
  const unsigned lane = lowest_bit(step.lanes);
  Addresses addresses{};
  addresses[lane] = address;
  const Access access{.dispatch = step.dispatch,
                      .site = step.site,
                      .block = step.block,
                      .warp = step.warp,
                      .lanes = 1U << lane,
                      .addresses = addresses,
                      .shape = shapes_.of(addresses, 1U << lane, kMbarrierBytes),
                      .bytes = kMbarrierBytes,
                      .manner = Manner::kOnMbarrier,
                      .actor = lane,
                      .owner = step.block.neighbour(address >> sm::kSharedOffsetBits)};
  if (access.owner != &step.block) note_visit(launch_, access);
  races_.add(access);
  if (access.owner->shared_definedness.is_defined(access.offset(lane), kMbarrierBytes)) return;
  access.owner->shared_definedness.set(access.offset(lane), kMbarrierBytes, {});
  report(access, lane,
         {FindingKind::kUninitialized,
          text("a kernel uses an mbarrier at byte {} of shared memory, which nothing has initialised",
               access.offset(lane) - launch_.shared.start),
          "initialise it in one thread, and synchronise every thread that uses it with that one"});
}

void Accesses::check_shared(Access& access, bool has_ranks) {
  if (launch_.shared.holds_allocator) {
    access.lanes &= lanes_where(access.addresses, [](u64 address) {
      return (address & kOffsetMask) - hooks::kAllocatorStart >= hooks::kAllocatorBytes;
    });
  }
  const u32 inside = lanes_in_shared(access);
  // The machine tells of each mbarrier that these reach.
  if (access.site.role == Role::kMbarrier || access.site.role == Role::kArriveAfterCopies) return;
  for (u32 rest = inside; rest != 0; rest &= ~access.lanes) {
    const u32 rank = low_word(access.addresses[lowest_bit(rest)]) >> 24;
    access.lanes =
        has_ranks && !access.extent()
            ? rest & lanes_where(access.addresses, [=](u64 address) { return low_word(address) >> 24 == rank; })
            : rest;
    access.owner = has_ranks && rank != access.block.rank ? access.block.neighbour(rank) : &access.block;
    if (access.owner == nullptr) {
      report(access, lowest_bit(rest),
             finding_at(
                 access, FindingKind::kOutOfBounds,
                 text("the shared memory of block {} of its cluster, which has {}", rank, launch_.info.cluster.count()),
                 "check the rank"));
      continue;
    }
    if (access.owner != &access.block) note_visit(launch_, access);
    if (access.site.role == Role::kMbarrierInit) return initialise_mbarrier(access);

    // Before sm_90, a wait on an mbarrier is a plain load.
    const auto mbarrier = access.owner->mbarriers.find(low_word(access.offset(lowest_bit(rest))) & ~7U);
    if (mbarrier != access.owner->mbarriers.end() && !access.writes && !access.actor) {
      access.block.order.acquire(access.warp, mbarrier->second.latest_phase());
      continue;
    }
    if (mbarrier != access.owner->mbarriers.end() && access.writes) access.owner->mbarriers.erase(mbarrier);
    variable_bounds_.add(access, launch_.variables.shared, kOffsetMask);
    Definedness& definedness = access.owner->shared_definedness;
    if (!definedness.is_all_defined() || taint_.undefined_lanes() != 0) taint_.move(access, definedness, 0);
    races_.add(access);
  }
}

// R1 is the stack pointer.
void Accesses::check_local(const Access& access) {
  const std::span<const u32, 32> frame = access.dispatch.read_register(access.warp, false, 1);
  for (u32 rest = access.lanes, lanes = 0; rest != 0; rest &= ~lanes) {
    const unsigned first = lowest_bit(rest);
    const u64 address = access.addresses[first] & kOffsetMask, bottom = frame[first] & kOffsetMask;
    lanes = rest & lanes_where(access.addresses, [&](u64 other) { return other == access.addresses[first]; });
    if (address < bottom || address + access.bytes > sm::kStackTop ||
        sm::kStackTop - address > launch_.info.local_bytes) {
      report(access, first,
             finding_at(access, FindingKind::kOutOfBounds,
                        text("byte {} of its thread's stack, which has {} bytes in use",
                             static_cast<i64>(address - bottom), sm::kStackTop - bottom),
                        "check the index and the size of the local array"));
      continue;
    }
    taint_.move_local(access, lanes, (sm::kStackTop - 1 - address) / 4);
  }
}

// Only the program's own constants have a known size. Parameters lie among the driver's.
void Accesses::check_constant(const Access& access) {
  constexpr u64 kBankMask = 0xffff;
  const auto operand =
      std::ranges::find(access.dispatch.instruction().operands, sass::Operand::Kind::kConstant, &sass::Operand::kind);
  if ((operand->bank != sm::kUserConstantBank && operand->bank != 0) || access.lanes == 0) return;
  const u64 size = operand->bank == 0 ? launch_.info.constants.size() : launch_.constant_bytes;
  const u32 outside = access.lanes & lanes_where(access.addresses, [&](u64 address) {
                        return (address & kBankMask) + access.bytes > round_up(size, 4);
                      });
  if (outside == 0 && operand->bank == sm::kUserConstantBank)
    variable_bounds_.add(access, launch_.variables.constant, kBankMask);
  if (outside == 0) return;
  report(access, lowest_bit(outside),
         finding_at(access, FindingKind::kOutOfBounds,
                    text("byte {} of {}, which has {} bytes", static_cast<i32>(access.addresses[lowest_bit(outside)]),
                         operand->bank == 0 ? "the bank that holds its parameters" : "constant memory", size),
                    "check the index and the size of the array"));
}

inline void Accesses::check(const Step& step, size_t index, u32 lanes) {
  const hooks::Effects::Access& declared = step.site.effects->accesses[index];
  Addresses addresses;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  step.dispatch.addresses(step.warp, index, addresses);
  Access access{step.dispatch,
                step.site,
                step.block,
                step.warp,
                lanes,
                addresses,
                shapes_.of(addresses, lanes, declared.bytes),
                declared.bytes,
                declared.kind != AccessKind::kLoad,
                manner_of(step.site)};
  if (declared.space == Space::kConstant) return check_constant(access);
  // The other lanes read only a part.
  if (index == 1 && step.dispatch.effects().memory.fills_with_zeros)
    access.lanes &= lanes_where(addresses, [&](u64 address) { return address % declared.bytes == 0; });
  if ((access.shape.low_bits & (access.bytes - 1)) != 0) access.lanes = aligned_lanes(access);

  for (u32 rest = access.lanes; rest != 0; rest &= ~lanes) {
    Space space = declared.space;
    lanes = rest;
    if (space == Space::kGeneric) {
      const u64 first = addresses[lowest_bit(rest)];
      space = step.dispatch.space_of(first);
      if (!access.shape.is_within(join(0, high_word(first)), ~0U))
        lanes &= lanes_where(addresses, [&](u64 address) { return high_word(address) == high_word(first); });
      access.used = nullptr;
      access.owner = nullptr;
    }
    access.lanes = lanes;
    if (space == Space::kGlobal) check_global(access);
    if (space == Space::kShared)
      check_shared(access, declared.space == Space::kGeneric || step.site.role == Role::kRemoteStore);
    if (space == Space::kLocal) check_local(access);
  }
}

void Accesses::check(const Step& step) {
  const u32 lanes = step.lanes & step.site.lanes_with_addresses;
  if (taint_.is_busy(step)) taint_.begin_access(step);
  if (step.site.role == Role::kSmallCopy) check(step, 1, lanes & step.dispatch.source_predicate(0, step.warp));
  check(step, 0, lanes);
  if (taint_.is_busy(step)) taint_.end_access(step);
}

// A range goes in aligned pieces, as the shadow's cells do, and the largest go 32 at a time.
void Accesses::check_range(const hooks::Dispatch& dispatch, Site& site, BlockState& block, const hooks::Reach& reach) {
  Addresses addresses{};
  for (u64 address = reach.address, end = address + reach.bytes; address < end;) {
    const u32 alignment = 1U << lowest_bit(low_word(address) | kLargestPiece);
    const u32 piece = std::min(alignment, std::bit_floor(low_word(end - address)));
    const u32 count = piece == kLargestPiece ? std::min(low_word(end - address) / piece, 32U) : 1;
    for (u64& own : std::span(addresses).first(count)) own = std::exchange(address, address + piece);
    Access access{dispatch,
                  site,
                  block,
                  reach.thread / 32,
                  low_word(low_mask(count)),
                  addresses,
                  {addresses[0], u64{count - 1} * piece, addresses[0] | piece, ~1U},
                  piece,
                  reach.kind != AccessKind::kLoad,
                  manner_of(site),
                  reach.thread % 32};
    reach.space == Space::kGlobal ? check_global(access) : check_shared(access, true);
  }
}

void Accesses::check_operands(const Step& step, std::span<const u32> lines) {
  Addresses addresses{};
  for (size_t first = 0; first < lines.size(); first += addresses.size()) {
    const std::span some = lines.subspan(first, std::min(addresses.size(), lines.size() - first));
    std::ranges::copy(some, addresses.begin());
    const u32 lanes = low_word(low_mask(low_word(some.size())));
    const bool is_tensor_work = step.site.role == Role::kTensorWork;
    Access access{step.dispatch,
                  step.site,
                  step.block,
                  step.warp,
                  lanes,
                  addresses,
                  shapes_.of(addresses, lanes, kLargestPiece),
                  kLargestPiece,
                  false,
                  Manner::kInFlight,
                  is_tensor_work ? lowest_bit(step.lanes) : 0};
    check_shared(access, is_tensor_work);
  }
}

}  // namespace wg::check
