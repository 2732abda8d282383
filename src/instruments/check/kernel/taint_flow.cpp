#include "instruments/check/kernel/taint_flow.h"

#include "machine/sm/isa/shuffle.h"

namespace wg::check {
namespace {

using Role = Site::Role;

constexpr u32 kLineBytes = 16;
// No undefined value leaves a cluster of an attempt, or is reported, so it does not matter where one came from.
constexpr Taint kAnyOrigin = 2;

// In ldmatrix and stmatrix, lane 8m + r names row r of matrix m, which is eight halves, and register m of each lane
// holds two of the matrix's halves. Visits every half: its place in the rows, and its place in the registers.
struct Half {
  unsigned word, lane, shift;
};

void for_each_half(const hooks::MemoryUse& memory, const auto& visit) {
  for (unsigned matrix = 0; matrix < memory.matrices; ++matrix) {
    for (unsigned element = 0; element < 64; ++element) {
      const unsigned row = element / 8, column = element % 8;
      const unsigned held = memory.is_transposed ? column * 8 + row : element;
      visit(Half{column / 2, matrix * 8 + row, column % 2 * 16}, Half{matrix, held / 2, held % 2 * 16});
    }
  }
}

void move_half(const Tainted& source, Half from, Tainted& target, Half to) {
  target.add(to.lane, (source.bits[from.lane] >> from.shift & 0xffff) << to.shift, source.taint);
}

u64 offset_of(const Access& access, unsigned lane, u64 base) {
  return access.owner != nullptr ? access.offset(lane) : access.addresses[lane] - base;
}

}  // namespace

void TaintFlow::insist_on_defined(const Step& step, const Tainted& value, u32 lanes, std::string_view what) {
  lanes &= value.lanes;
  if (lanes == 0) return;
  TaintSources& sources = launch_.process().taint_sources;
  if (sources.is_reported(value.taint)) return;
  sources.report(
      value.taint, what,
      launch_.party(text("uses it for {}", what), step.site, step.block, step.warp * 32 + lowest_bit(lanes)));
}

Taint TaintFlow::origin_of(const Site& site, const BlockState& block, u32 thread, const Allocation* allocation,
                           u64 address, std::string_view elsewhere) {
  if (launch_.is_attempt()) return kAnyOrigin;
  Process& process = launch_.process();
  return process.taint_sources.taint_from(site, [&] {
    records::Finding finding{FindingKind::kUninitialized, std::string(elsewhere),
                             "write it first, in every thread whose part is read"};
    if (allocation != nullptr && allocation->is_heap) {
      finding.summary = "a block of the device's heap";
    } else if (allocation != nullptr) {
      finding.summary = Allocations::describe(*allocation, address);
      finding.remedy = "fill the memory first, with cudaMemset, a copy or a kernel";
      finding.memory = process.allocations.history_of(*allocation);
    }
    finding.summary = text("a kernel reads {}, which nothing has written", finding.summary);
    const std::string bytes = site.bytes != 0 ? counted(site.bytes, "byte") : "it";
    finding.parties = {launch_.party(text("{} {}", site.verb(false), bytes), site, block, thread)};
    return finding;
  });
}

// A branch round code that only computes cannot change what is stored, unless its results are.
void TaintFlow::branch(const Step& step) {
  RegisterTaint& registers = *step.registers();
  const Tainted condition = registers.of_predicates(step.dispatch.effects());
  const u32 lanes = condition.lanes & step.dispatch.active_lanes(step.warp) & ~registers.lanes_in_doubt();
  if (lanes == 0) return;
  if (const std::optional<PureRegion>& region = step.site.pure_region(step.dispatch))
    return registers.doubt(*region, lanes, condition.taint);
  insist_on_defined(step, condition, lanes, "a branch");
}

Taint TaintFlow::absent_lane(const Step& step, unsigned lane, unsigned source) {
  if (launch_.is_attempt()) return kAnyOrigin;
  return launch_.process().taint_sources.taint_from(step.site, [&] {
    const bool is_there = bit(step.dispatch.living_lanes(step.warp), source);
    return records::Finding{FindingKind::kBarrierDivergence,
                            text("a shuffle reads lane {}, which {}", source,
                                 is_there ? "does not take part in it" : "has exited or does not exist"),
                            "let every lane that is read reach the shuffle, with a neutral value if it has none, or "
                            "drop what comes from the others",
                            {launch_.party(text("reads lane {}; only lanes {:#010x} are there", source, step.lanes),
                                           step.site, step.block, step.warp * 32 + lane)}};
  });
}

// Reading a lane that takes no part is harmless if the value is dropped, so it only makes the value undefined.
void TaintFlow::shuffle(const Step& step) {
  RegisterTaint* registers = step.registers();
  if (registers == nullptr && step.lanes == kEveryLane) return;
  const std::vector<sass::Operand>& operands = step.dispatch.instruction().operands;  // P, result, value, step, limits.
  Tainted values, result;
  if (registers != nullptr) {
    values = registers->of(operands[2]);
    result = Tainted::whole(registers->of(operands[3]).lanes, computed(registers->of(operands[3]).taint));
    registers->clear_results(step.dispatch.effects(), step.lanes);
  }
  for (const unsigned lane : SetBits(step.lanes)) {
    const i32 named = sm::source_lane(step.dispatch.effects().shuffle, static_cast<i32>(lane), step.source(1, lane),
                                      step.source(2, lane));
    const unsigned source = named < 0 ? lane : static_cast<unsigned>(named);
    if (bit(step.lanes, source)) {
      result.add(lane, values.bits[source], values.taint);
    } else {
      result.add(lane, Tainted::kEveryBit, computed(absent_lane(step, lane, source)));
    }
  }
  if (result.lanes != 0 && operands[1].index != sass::kZeroRegister)
    step.registers_to_taint().set(operands[1].index, step.lanes, result);
}

void TaintFlow::multiply(const Step& step, std::span<const u32> operands) {
  const Definedness& definedness = step.block.shared_definedness;
  std::vector<u32> lines;
  std::ranges::copy_if(operands, std::back_inserter(lines),
                       [&](u32 line) { return !definedness.is_defined(line, kLineBytes); });
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  TaintedBytes shared;
  for (const u32 line : lines) {
    definedness.for_each_tainted(line, kLineBytes, [&](u64 offset, u64 bytes, Mark mark) {
      if (mark.taint == kNeverWritten)
        mark.taint = origin_of(step.site, step.block, step.first_thread(), nullptr, 0, "shared memory");
      shared.taint = mark.taint;
      for (u64 at = offset; at < offset + bytes; ++at) shared.bytes.push_back({low_word(at), mark.bits});
    });
  }
  if (!shared.bytes.empty() || step.registers() != nullptr)
    step.registers_to_taint().compute(step.dispatch, step.warp, step.lanes, shared);
}

// The destination has just been marked as defined.
void TaintFlow::copy(const Site& site, BlockState& block, u32 thread, const hooks::Moved& moved) {
  struct End {
    Definedness* definedness = nullptr;
    u64 offset = 0;
    const Allocation* allocation = nullptr;
  };
  const auto end_at = [&](hooks::Space space, u64 address) -> End {
    if (space == hooks::Space::kShared) {
      BlockState* owner = block.neighbour(low_word(address) >> sm::kSharedOffsetBits);
      return {owner != nullptr ? &owner->shared_definedness : nullptr, address & sm::kSharedOffsetMask};
    }
    Allocation* allocation = launch_.process().allocations.at(address).get();
    return allocation != nullptr ? End{&allocation->definedness, address - allocation->address, allocation} : End{};
  };
  if (launch_.is_attempt() && moved.from_space == hooks::Space::kGlobal) return;  // Its log asks that it is defined.
  const End from = end_at(moved.from_space, moved.from);
  if (from.definedness == nullptr || from.definedness->is_defined(from.offset, moved.bytes)) return;
  const End to = end_at(moved.to_space, moved.to);
  if (to.definedness == nullptr) return;

  for (auto [offset, bytes, mark] : from.definedness->stretches(from.offset, moved.bytes)) {
    const u64 at = offset - from.offset;
    if (mark.taint == kNeverWritten)
      mark.taint = origin_of(site, block, thread, from.allocation, moved.from + at, "shared memory");
    if (to.allocation == nullptr || !to.allocation->is_on_host) to.definedness->set(to.offset + at, bytes, mark);
  }
}

inline void TaintFlow::clear_words(u32 lanes) {
  if (undefined_lanes() == 0) return;
  for (Tainted& word : words_) word.clear(lanes);
}

void TaintFlow::begin_access(const Step& step) {
  clear_words(kEveryLane);
  const RegisterTaint* registers = step.registers();
  if (registers == nullptr) return;
  const Site& site = step.site;
  const hooks::Effects& effects = step.dispatch.effects();
  const sass::Instruction& instruction = step.dispatch.instruction();
  const hooks::Effects::Access& access = effects.accesses.front();
  if (access.kind != hooks::AccessKind::kLoad)
    insist_on_defined(step, registers->of(instruction.guard), step.dispatch.active_lanes(step.warp), "a branch");
  for (const sass::Operand& operand : instruction.operands) {
    const bool is_address =
        operand.kind == sass::Operand::Kind::kAddress || operand.kind == sass::Operand::Kind::kConstant;
    if (is_address && site.role != Role::kSmallCopy)
      insist_on_defined(step, registers->of_address(operand), step.lanes & site.lanes_with_addresses, "an address");
  }

  if (site.data == sass::kZeroRegister) return;
  for_each_half(effects.memory, [&](Half in_row, Half held) {
    move_half(registers->of_register(site.data + held.word), held, words_[in_row.word], in_row);
  });
  for (u32 word = 0; effects.memory.matrices == 0 && word * 4 < access.bytes; ++word)
    words_[word] = registers->of_register(site.data + word);
}

void TaintFlow::end_access(const Step& step) {
  const hooks::Effects& effects = step.dispatch.effects();
  if (RegisterTaint* registers = step.registers()) {
    const Tainted& guard = registers->of(step.dispatch.instruction().guard);
    const Tainted unsure = Tainted::whole(guard.lanes & step.dispatch.active_lanes(step.warp), computed(guard.taint));
    registers->set_results(effects, step.lanes | unsure.lanes, unsure);
  }
  if (undefined_lanes() == 0 || effects.writes.size() != 1 || effects.writes.front().uniform) return;

  Words dealt;
  for_each_half(effects.memory,
                [&](Half in_row, Half held) { move_half(words_[in_row.word], in_row, dealt[held.word], held); });
  const Words& loaded = effects.memory.matrices != 0 ? dealt : words_;
  const hooks::RegisterRange results = effects.writes.front();
  for (u32 word = 0; word < results.count; ++word)
    step.registers_to_taint().set(results.first + word, step.lanes & loaded[word].lanes, loaded[word]);
}

void TaintFlow::load(const Access& access, const Definedness& definedness, u64 base) {
  const u32 piece = std::min(access.bytes, 4U);
  clear_words(access.lanes);
  if (definedness.is_all_defined()) return;
  const Allocation* allocation = access.used != nullptr ? access.used->allocation.get() : nullptr;
  // A host that a kernel talks to may be writing meanwhile.
  if (allocation != nullptr && allocation->is_on_host && launch_.work->talks_to_host) return;
  u32 doubtful = 0;
  access.for_each_run([&](unsigned first, unsigned last) {
    const u64 offset = offset_of(access, first, base);
    if (!definedness.is_defined(offset, offset_of(access, last, base) + access.bytes - offset))
      doubtful |= low_word(low_mask(last + 1) & ~low_mask(first));
  });
  for (const unsigned lane : SetBits(doubtful)) {
    const u64 offset = offset_of(access, lane, base);
    if (definedness.is_defined(offset, access.bytes)) continue;
    for (u32 word = 0; word * piece < access.bytes; ++word) {
      auto [taint, bits] = definedness.of_word(offset + word * piece, piece);
      if (taint == kNeverWritten) {
        const u64 address = access.addresses[lane] + word * piece + lowest_bit(bits) / 8;
        taint = origin_of(access.site, access.block, access.thread(lane), allocation, address, "shared memory");
      }
      words_[word].add(lane, bits, taint);
    }
  }
}

void TaintFlow::store(const Access& access, Definedness& definedness, u64 base, const Words& words) {
  if (!definedness.is_all_defined()) {
    access.for_each_run([&](unsigned first, unsigned last) {
      const u64 offset = offset_of(access, first, base);
      definedness.set(offset, offset_of(access, last, base) + access.bytes - offset, {});
    });
  }
  if (access.actor) return;

  const u32 piece = std::min(access.bytes, 4U);
  for (u32 word = 0; word * piece < access.bytes; ++word) {
    const Tainted& value = words[word];
    for (const unsigned lane : SetBits(value.lanes & access.lanes)) {
      const u32 bits = value.bits[lane] & low_word(low_mask(8 * piece));
      if (access.used == nullptr || !access.used->allocation->is_on_host) {
        definedness.set_word(offset_of(access, lane, base) + word * piece, {value.taint, bits});
      } else if (TaintSources& sources = launch_.process().taint_sources;
                 bits != 0 && is_computed(value.taint) && !sources.is_reported(value.taint)) {
        sources.report(value.taint, "the host's memory",
                       launch_.party("stores it there", access.site, access.block, access.thread(lane)));
      }
    }
  }
}

void TaintFlow::move(const Access& access, Definedness& definedness, u64 base) {
  const Site& site = access.site;
  if (!access.writes) return access.actor ? void() : load(access, definedness, base);
  if (!site.is_atomic) return store(access, definedness, base, words_);

  Words stored = words_;
  load(access, definedness, base);
  for (u32 word = 0; !site.overwrites && word * 4 < access.bytes; ++word) {
    // An atomic on part of a word swaps the whole of it, and leaves the rest as it was.
    if (site.compares) stored[word].clear(kEveryLane);
    const bool is_beside_padding = site.bytes == 4 && words_[word].has_partial_lane();
    stored[word].add(words_[word]);
    if (!is_beside_padding) stored[word].taint = computed(stored[word].taint);
  }
  store(access, definedness, base, stored);
}

bool TaintFlow::stores_undefined(const Access& access) const {
  return access.writes && !access.actor && (undefined_lanes() & access.lanes) != 0;
}

void TaintFlow::move_local(const Access& access, u32 lanes, u64 depth) {
  std::vector<LocalWord>& local = access.state().local;
  local.resize(std::max(local.size(), depth + 1));
  const unsigned first = lowest_bit(lanes);
  const u32 shift = access.addresses[first] % 4 * 8, mask = low_word(low_mask(8 * std::min(access.bytes, 4U)));
  for (u32 word = 0; word * 4 < access.bytes; ++word) {
    LocalWord& own = local[depth - word];
    Tainted& moved = words_[word];
    if (access.writes) {
      own.written |= lanes;
      if (own.tainted != nullptr) own.tainted->clear(lanes);
      if (access.bytes < 4 || (moved.lanes & lanes) == 0) continue;
      if (own.tainted == nullptr) own.tainted = std::make_unique<Tainted>();
      own.tainted->add(moved, lanes);
      continue;
    }
    moved.clear(lanes);
    for (const unsigned lane : SetBits(own.tainted != nullptr ? own.tainted->lanes & lanes : 0))
      moved.add(lane, own.tainted->bits[lane] >> shift & mask, own.tainted->taint);
    for (const unsigned lane : SetBits(lanes & ~own.written))
      moved.add(lane, mask, origin_of(access.site, access.block, access.thread(lane), nullptr, 0, "a local variable"));
  }
}

}  // namespace wg::check
