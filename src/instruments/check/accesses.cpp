#include "instruments/check/accesses.h"

#include "machine/sm/launch.h"
#include "support/text.h"

namespace wg::check {
namespace {

using hooks::AccessKind;
using hooks::Space;
using Role = Site::Role;

constexpr u64 kOffsetMask = 0xff'ffff;

template <class Test>
u32 lanes_where(const Addresses& addresses, Test test) {
  u32 lanes = 0;
  for (unsigned lane = 0; lane < 32; ++lane) lanes |= u32{test(addresses[lane])} << lane;
  return lanes;
}

// An atomic on the last two bytes of an array loads and swaps their whole word.
bool may_be_last_half_word(const Access& access, u64 bytes_left) {
  return bytes_left == 2 && access.bytes == 4 && (!access.writes || access.site.is_atomic);
}

std::string action_of(const Access& access) {
  return text("{} {} byte{}",
              access.site.is_atomic ? "updates"
              : access.writes       ? "writes"
                                    : "reads",
              access.bytes, access.bytes == 1 ? "" : "s");
}

}  // namespace

RegisterTaint& Step::registers_to_taint() const {
  if (state().registers == nullptr) state().registers = std::make_unique<RegisterTaint>();
  block.tainted_warps |= 1U << warp;
  return *state().registers;
}

void Accesses::insist_on_defined(const Step& step, Tainted value, std::string_view what) {
  TaintSources& taint_sources = launch_.process.taint_sources;
  if (value.lanes == 0 || taint_sources.is_reported(value.taint)) return;
  taint_sources.report(value.taint, what,
                       launch_.party(text("uses it for {}", what), step.site, step.block.index,
                                     step.warp * 32 + lowest_bit(value.lanes)));
}

void Accesses::report(const Access& access, unsigned lane, FindingKind kind, const std::string& where,
                      std::string remedy) {
  if (!launch_.process.findings.is_new(kind, address_of(&access.site))) return;
  launch_.process.findings.report(
      {kind,
       text("a kernel {} at {}", action_of(access), where),
       std::move(remedy),
       {launch_.party(action_of(access), access.site, access.block.index, access.warp * 32 + lane)},
       access.used != nullptr ? launch_.process.allocations.history_of(*access.used->allocation)
                              : std::vector<Party>()});
}

Taint Accesses::origin_of(const Access& access, unsigned lane, std::string_view where) {
  return launch_.process.taint_sources.taint_from(access.site, [&] {
    const bool is_global = access.used != nullptr;
    return records::Finding{
        FindingKind::kUninitialized,
        text("a kernel reads {}, which nothing has written",
             is_global ? Allocations::describe(*access.used->allocation, access.addresses[lane]) : where),
        is_global ? "fill the memory first, with cudaMemset, a copy or a kernel"
                  : "write it first, in every thread whose part is read",
        {launch_.party(action_of(access), access.site, access.block.index, access.warp * 32 + lane)},
        is_global ? launch_.process.allocations.history_of(*access.used->allocation) : std::vector<Party>()};
  });
}

u32 Accesses::aligned_lanes(const Access& access) {
  u64 all = 0;
  for (const u64 address : access.addresses) all |= address;
  if ((all & (access.bytes - 1)) == 0) return access.lanes;
  const u32 wrong =
      access.lanes & lanes_where(access.addresses, [&](u64 address) { return (address & (access.bytes - 1)) != 0; });
  if (wrong != 0) {
    const u64 address = access.addresses[lowest_bit(wrong)];
    Access described = access;
    described.used = allocation_at(address);
    report(described, lowest_bit(wrong), FindingKind::kMisaligned,
           text("{}, which is no multiple of {}",
                described.used != nullptr ? Allocations::describe(*described.used->allocation, address)
                                          : text("address {:#x}", address),
                access.bytes),
           "align the pointer, and every stride, to the size of the type that it is read as");
  }
  return access.lanes & ~wrong;
}

UsedAllocation* Accesses::allocation_at(u64 address) {
  for (UsedAllocation* used : recent_) {
    if (used != nullptr && used->allocation->holds(address, 1) && !used->allocation->freed) return used;
  }
  std::shared_ptr<Allocation> allocation = launch_.process.allocations.at(address);
  if (allocation == nullptr) return nullptr;
  UsedAllocation& used = launch_.used[allocation.get()];
  used.allocation = std::move(allocation);
  return recent_[next_recent_++ % recent_.size()] = &used;
}

// `words` holds what a write brings, and gets what a read finds. An atomic does both.
void Accesses::move_taint(const Access& access, Definedness& definedness, u64 base, Words& words) {
  const Site& site = access.site;
  const u32 piece = std::min(access.bytes, 4U), count = access.bytes / piece;
  const auto offset_of = [&](unsigned lane) {
    return (access.owner != nullptr ? access.addresses[lane] & kOffsetMask : access.addresses[lane]) - base;
  };
  Words stored = words;
  if (!access.writes || site.is_atomic) {
    for (u32 word = 0; word < count; ++word) {
      words[word].lanes &= ~access.lanes;
      for (const unsigned lane : SetBits(definedness.is_all_defined() ? 0 : access.lanes)) {
        Taint taint = definedness.of_word(offset_of(lane) + word * piece, piece);
        if (taint == kNeverWritten) taint = origin_of(access, lane, "shared memory");
        if (taint != kDefined) words[word].add({1U << lane, taint});
      }
      if (!site.overwrites) stored[word] = (stored[word].add(words[word]), stored[word].computed());
    }
  }
  if (!access.writes) return;

  u32 tainted = 0;
  for (const Tainted& word : std::span(stored.data(), count)) tainted |= word.lanes & access.lanes;
  if (!definedness.is_all_defined()) {
    Run run;
    for (const unsigned lane : SetBits(access.lanes)) {
      if (offset_of(lane) != run.end)
        definedness.set(run.start, run.end - run.start, kDefined), run.start = offset_of(lane);
      run.end = offset_of(lane) + access.bytes;
    }
    definedness.set(run.start, run.end - run.start, kDefined);
  }
  for (u32 word = 0; tainted != 0 && word < count; ++word) {
    const auto [lanes, taint] = stored[word].within(access.lanes);
    if (access.used == nullptr || !access.used->allocation->is_on_host) {
      for (const unsigned lane : SetBits(lanes)) definedness.set(offset_of(lane) + word * piece, piece, taint);
    } else if (lanes != 0 && is_computed(taint) && !launch_.process.taint_sources.is_reported(taint)) {
      launch_.process.taint_sources.report(
          taint, "the host's memory",
          launch_.party("stores it there", site, access.block.index, access.warp * 32 + lowest_bit(lanes)));
    }
  }
}

void Accesses::check_global(Access access, Words& words) {
  for (u32 rest = access.lanes; rest != 0; rest &= ~access.lanes) {
    const unsigned first = lowest_bit(rest);
    access.used = allocation_at(access.addresses[first]);
    access.lanes = 1U << first;
    Process& process = launch_.process;
    if (access.used == nullptr || !access.used->allocation->holds(access.addresses[first], access.bytes)) {
      const Allocation* near = access.used != nullptr ? access.used->allocation.get() : nullptr;
      if (near != nullptr && may_be_last_half_word(access, near->address + near->size - access.addresses[first]))
        continue;
      if (!process.findings.is_new(process.allocations.kind_for(access.addresses[first]), address_of(&access.site)))
        continue;
      records::Finding finding = process.allocations.finding_for(text("a kernel {}", action_of(access)),
                                                                 access.addresses[first], access.bytes);
      finding.parties = {launch_.party(action_of(access), access.site, access.block.index, access.warp * 32 + first)};
      process.findings.report(std::move(finding));
      continue;
    }
    Allocation& allocation = *access.used->allocation;
    const u64 start = allocation.address, last = allocation.size - access.bytes;
    access.lanes = rest & lanes_where(access.addresses, [=](u64 address) { return address - start <= last; });
    // A plain store straight after __threadfence_system is a flag too.
    const bool follows_fence = launch_.work->has_fenced_for_host && access.block.warps[access.warp].has_just_fenced;
    const bool is_flag = access.site.scope == Scope::kSystem || (access.writes && follows_fence);
    if (is_flag && allocation.is_on_host) launch_.work->talks_to_host = true;
    move_taint(access, allocation.definedness, start, words);
    races_.add(access);
  }
}

void Accesses::check_shared(Access access, bool has_ranks, Words& words) {
  const hooks::SharedLayout& shared = launch_.shared;
  const u64 start = uses_reserve ? 0 : shared.start;
  const u64 size = uses_reserve && shared.start == 0 ? launch_.info.shared_bytes : shared.start + shared.bytes - start;
  const u64 limit = size >= access.bytes ? size - access.bytes + 1 : 0;
  const u32 inside =
      lanes_where(access.addresses, [=](u64 address) { return (address & kOffsetMask) - start < limit; });
  u32 outside = access.lanes & ~inside;
  if (outside != 0)
    outside &= ~lanes_where(access.addresses, [&](u64 address) {
      return may_be_last_half_word(access, start + size - (address & kOffsetMask));
    });
  if (outside != 0) {
    const i64 offset = sign_extend(access.addresses[lowest_bit(outside)] & kOffsetMask, 24) - shared.start;
    report(access, lowest_bit(outside), FindingKind::kOutOfBounds,
           text("byte {} of shared memory, of which the block has {} bytes", offset, shared.bytes),
           "check the index, the size of the __shared__ array, and the launch's dynamic size");
  }
  for (u32 rest = access.lanes & inside; rest != 0; rest &= ~access.lanes) {
    const u32 rank = low_word(access.addresses[lowest_bit(rest)]) >> 24;
    access.lanes =
        has_ranks ? rest & lanes_where(access.addresses, [=](u64 address) { return low_word(address) >> 24 == rank; })
                  : rest;
    access.owner = has_ranks && rank != access.block.rank ? access.block.neighbour(rank) : &access.block;
    if (access.owner == nullptr) {
      report(access, lowest_bit(rest), FindingKind::kOutOfBounds,
             text("the shared memory of block {} of its cluster, which has {}", rank, launch_.info.cluster.count()),
             "check the rank");
      continue;
    }
    if (access.site.role == Role::kMbarrier || access.site.role == Role::kArriveAfterCopies) {
      for (const unsigned lane : SetBits(access.lanes))
        access.owner->shared_definedness.set(access.offset(lane), access.bytes, kDefined);
      continue;
    }
    // Before sm_90, a wait on an mbarrier is a plain load.
    const auto mbarrier = access.owner->mbarriers.find(low_word(access.offset(lowest_bit(rest))) & ~7U);
    if (mbarrier != access.owner->mbarriers.end() && !access.writes) {
      access.block.order.acquire(access.warp, mbarrier->second.complete);
      continue;
    }
    if (mbarrier != access.owner->mbarriers.end()) access.owner->mbarriers.erase(mbarrier);
    move_taint(access, access.owner->shared_definedness, 0, words);
    races_.add(access);
  }
}

// R1 is the stack pointer.
void Accesses::check_local(const Step& step, const Access& access, Words& words) {
  const std::span<const u32, 32> frame = step.dispatch.read_register(step.warp, false, 1);
  std::vector<LocalWord>& local = step.state().local;
  const u32 count = std::max(access.bytes / 4, 1U);
  if (!access.writes) {
    for (Tainted& word : words) word.lanes &= ~access.lanes;
  }
  for (u32 rest = access.lanes, lanes = 0; rest != 0; rest &= ~lanes) {
    const unsigned first = lowest_bit(rest);
    const u64 address = access.addresses[first] & kOffsetMask, bottom = frame[first] & kOffsetMask;
    lanes = rest & lanes_where(access.addresses, [&](u64 other) { return other == access.addresses[first]; });
    if (address < bottom || address + access.bytes > sm::kStackTop ||
        sm::kStackTop - address > launch_.info.local_bytes) {
      report(access, first, FindingKind::kOutOfBounds,
             text("byte {} of its thread's stack, which has {} bytes in use", static_cast<i64>(address - bottom),
                  sm::kStackTop - bottom),
             "check the index and the size of the local array");
      continue;
    }
    const u64 depth = (sm::kStackTop - 1 - address) / 4;
    local.resize(std::max(local.size(), depth + 1));
    for (u32 word = 0; word < count; ++word) {
      LocalWord& own = local[depth - word];
      if (access.writes) {
        own.written |= lanes;
        own.tainted.lanes &= ~lanes;
        own.tainted.add(words[word].within(access.bytes >= 4 ? lanes : 0));
        continue;
      }
      words[word].add(own.tainted.within(lanes));
      const u32 fresh = lanes & ~own.written;
      if (const Taint taint = fresh != 0 ? origin_of(access, lowest_bit(fresh), "a local variable") : kDefined;
          taint != kDefined)
        words[word].add({fresh, taint});
    }
  }
}

// Only the program's own constants have a known size. Parameters lie among the driver's.
void Accesses::check_constant(const Step& step, const Access& access) {
  constexpr u32 kUserBank = 3;
  const auto operand =
      std::ranges::find(step.dispatch.instruction().operands, sass::Operand::Kind::kConstant, &sass::Operand::kind);
  if (operand->bank != kUserBank && operand->bank != 0) return;
  const u64 size = operand->bank == 0 ? launch_.info.constants.size() : launch_.constant_bytes;
  const u32 outside = access.lanes & lanes_where(access.addresses, [&](u64 address) {
                        return (address & 0xffff) + access.bytes > round_up(size, 4);
                      });
  if (outside == 0) return;
  report(access, lowest_bit(outside), FindingKind::kOutOfBounds,
         text("byte {} of {}, which has {} bytes", static_cast<i32>(access.addresses[lowest_bit(outside)]),
              operand->bank == 0 ? "the bank that holds its parameters" : "constant memory", size),
         "check the index and the size of the array");
}

void Accesses::check(const Step& step, size_t index, u32 lanes, Words& words) {
  const hooks::Effects::Access& declared = step.dispatch.effects().accesses[index];
  Addresses addresses;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  step.dispatch.addresses(step.warp, index, addresses);
  Access access{&step.dispatch, step.site, step.block,     step.warp,
                lanes,          addresses, declared.bytes, declared.kind != AccessKind::kLoad,
                nullptr,        nullptr};
  if (declared.space == Space::kConstant) return check_constant(step, access);
  if (index == 1 && step.dispatch.effects().memory.fills_with_zeros)
    access.lanes &= lanes_where(
        addresses, [&](u64 address) { return address % declared.bytes == 0; });  // The others read only a part.
  access.lanes = aligned_lanes(access);

  for (u32 rest = access.lanes; rest != 0; rest &= ~access.lanes) {
    Space space = declared.space;
    if (space == Space::kGeneric) {
      const u64 first = addresses[lowest_bit(rest)];
      space = step.dispatch.space_of(first);
      access.lanes = rest & lanes_where(addresses, [&](u64 address) { return high_word(address) == high_word(first); });
    }
    if (space == Space::kGlobal) check_global(access, words);
    if (space == Space::kShared)
      check_shared(access, declared.space == Space::kGeneric || step.site.role == Role::kRemoteStore, words);
    if (space == Space::kLocal) check_local(step, access, words);
  }
}

void Accesses::check(const Step& step) {
  const Site& site = step.site;
  const hooks::Effects& effects = step.dispatch.effects();
  const sass::Instruction& instruction = step.dispatch.instruction();
  // Matrix moves deal their rows out among the lanes, so what they move counts as defined.
  const bool is_matrix = effects.memory.kind == hooks::MemoryUse::Kind::kMatrices;
  const u32 lanes = step.lanes & site.lanes_with_addresses;
  Words words{};
  RegisterTaint* registers = step.registers();
  if (registers != nullptr) {
    insist_on_defined(step, registers->of(instruction.guard).within(step.dispatch.active_lanes(step.warp)), "a branch");
    for (const sass::Operand& operand : instruction.operands) {
      if (operand.kind == sass::Operand::Kind::kAddress || operand.kind == sass::Operand::Kind::kConstant)
        insist_on_defined(step, registers->of_address(operand).within(site.role == Role::kSmallCopy ? 0 : lanes),
                          "an address");
    }
    for (u32 word = 0;
         site.data != sass::kZeroRegister && !is_matrix && word < 4 && word * 4 < effects.accesses.front().bytes;
         ++word)
      words[word] = registers->of_register(site.data + word);
  }

  if (site.role == Role::kSmallCopy) check(step, 1, lanes & step.dispatch.source_predicate(0, step.warp), words);
  check(step, 0, lanes, words);

  const bool follows_words = !is_matrix && effects.writes.size() == 1 && !effects.writes.front().uniform;
  const bool is_tainted =
      follows_words && std::ranges::any_of(words, [&](const Tainted& word) { return (word.lanes & lanes) != 0; });
  if (registers != nullptr) registers->set_results(effects, step.lanes, {});
  for (u32 word = 0; is_tainted && word < effects.writes.front().count; ++word)
    step.registers_to_taint().set_register(effects.writes.front().first + word, lanes, words[word]);
}

// A range goes in aligned pieces, as the shadow's cells do.
void Accesses::check_range(Site& site, BlockState& block, const hooks::Reach& reach) {
  constexpr u32 kLargestPiece = 16;
  const unsigned lane = reach.thread % 32;
  Addresses addresses{};
  for (u64 address = reach.address, end = address + reach.bytes; address < end;) {
    const u32 alignment = 1U << lowest_bit(low_word(address) | kLargestPiece);
    const u32 piece = std::min(alignment, std::bit_floor(low_word(end - address)));
    addresses[lane] = address;
    const Access access{.site = site,
                        .block = block,
                        .warp = reach.thread / 32,
                        .lanes = 1U << lane,
                        .addresses = addresses,
                        .bytes = piece,
                        .writes = reach.kind != AccessKind::kLoad};
    Words words{};
    reach.space == Space::kGlobal ? check_global(access, words) : check_shared(access, true, words);
    address += piece;
  }
}

}  // namespace wg::check
