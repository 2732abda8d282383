#include "instruments/debug/warp_trace.h"

#include "machine/sm/access.h"
#include "machine/sm/isa/shuffle.h"

namespace wg::debug {
namespace {

using Kind = wire::Cell::Kind;
using sm::kLanes;

constexpr u32 kWordsOfAccess = 3;

u32 words_of(const wire::Cell& cell) { return cell.kind == Kind::kRegister ? kLanes : 1; }

}  // namespace

std::vector<wire::Cell> cells_in(std::span<const hooks::RegisterRange> ranges, u32 predicates) {
  constexpr u32 kAlwaysTrue = 1U << sm::kTruePredicate | 1U << (sm::kUniformPredicate + sm::kTruePredicate);
  std::vector<wire::Cell> cells;
  for (const auto [uniform, first, count] : ranges) {
    for (u32 index = first; index < u32{first} + count; ++index) {
      const wire::Cell cell{uniform ? Kind::kUniform : Kind::kRegister, index};
      if (std::ranges::count(cells, cell) == 0) cells.push_back(cell);
    }
  }
  for (const unsigned index : SetBits(predicates & ~kAlwaysTrue)) cells.push_back({Kind::kPredicate, index});
  return cells;
}

const WarpTrace::Layout& WarpTrace::layout_of(const hooks::Dispatch& dispatch) {
  const auto [entry, is_new] = layouts_.try_emplace(dispatch.pc());
  Layout& layout = entry->second;
  if (!is_new) return layout;
  const hooks::Effects& effects = dispatch.effects();
  layout.reads = cells_in(effects.reads, effects.predicates_read);
  layout.writes = cells_in(effects.writes, effects.predicates_written);
  for (const wire::Cell& cell : layout.reads) layout.accesses_start += words_of(cell);
  for (const hooks::Effects::Access& access : effects.accesses) layout.access_bytes.push_back(access.bytes);
  const size_t each_lane =
      effects.dataflow == hooks::Dataflow::kShuffles ? 1 : kWordsOfAccess * effects.accesses.size();
  layout.writes_start = layout.accesses_start + low_word(each_lane * kLanes);
  return layout;
}

void WarpTrace::take(const std::vector<wire::Cell>& cells, const hooks::Dispatch& dispatch, unsigned warp) {
  for (const wire::Cell& cell : cells) {
    if (cell.kind == Kind::kPredicate) {
      words_.push_back(dispatch.read_predicate(warp, low_word(cell.address)));
    } else {
      const std::span row = dispatch.read_register(warp, cell.kind == Kind::kUniform, low_word(cell.address));
      words_.insert(words_.end(), row.begin(), row.begin() + words_of(cell));
    }
  }
}

void WarpTrace::before(const Scene& scene, const hooks::Dispatch& dispatch, unsigned warp) {
  const hooks::Effects& effects = dispatch.effects();
  const Layout& layout = layout_of(dispatch);
  entries_.push_back({scene.moment, scene.pc, dispatch.active_lanes(warp), dispatch.executing_lanes(warp),
                      low_word(words_.size()), dispatch.source_predicate(0, warp)});
  take(layout.reads, dispatch, warp);
  std::array<u64, kLanes> addresses{};
  for (size_t index = 0; index < effects.accesses.size(); ++index) {
    dispatch.addresses(warp, index, addresses);
    for (const u64 address : addresses) {
      const wire::Cell cell = cell_of(dispatch, effects.accesses[index].space, address, 0);
      words_.insert(words_.end(), {static_cast<u32>(cell.kind), low_word(cell.address), high_word(cell.address)});
    }
  }
  for (u32 lane = 0; effects.dataflow == hooks::Dataflow::kShuffles && lane < kLanes; ++lane) {
    const u32 thread = warp * kLanes + lane;
    const i32 from = sm::source_lane(effects.shuffle, static_cast<i32>(lane), dispatch.source(1, thread),
                                     dispatch.source(2, thread));
    words_.push_back(from < 0 ? lane : static_cast<u32>(from));
  }

  std::vector<u32> lines;
  dispatch.operand_lines(warp, lines);
  constexpr size_t kLinesFollowed = 16;
  add_lines(scene, lines, kLinesFollowed, scene.rank);
}

void WarpTrace::add_lines(const Scene& scene, std::span<const u32> lines, size_t count, u32 rank) {
  for (size_t index = 0; index < lines.size(); index += divide_up(lines.size(), count)) {
    const wire::Cell cell{Kind::kShared, u64{rank} << sm::kSharedOffsetBits | lines[index], sizeof(u16)};
    std::array<u8, sizeof(u16)> bytes{};
    scene.read(scene.thread_at(0, 1), cell, bytes);
    add({std::nullopt, cell, load<u16>(bytes.data())});
  }
}

void WarpTrace::after(const hooks::Dispatch& dispatch, unsigned warp) {
  const Layout& layout = layout_of(dispatch);
  take(layout.writes, dispatch, warp);
  for (const wire::Cell& cell : layout.writes) writers_[cell].push_back(low_word(entries_.size() - 1));
}

const WarpTrace::Entry* WarpTrace::at(const wire::Moment& moment) const {
  const auto found = std::ranges::lower_bound(entries_, moment, {}, &Entry::moment);
  return found != entries_.end() && found->moment == moment ? &*found : nullptr;
}

const WarpTrace::Entry* WarpTrace::last_writer(const wire::Cell& cell, u32 lane, const wire::Moment& before) const {
  const auto writers = writers_.find({cell.kind, cell.address});
  if (writers == writers_.end()) return nullptr;
  const bool is_shared_by_lanes =
      cell.kind == Kind::kUniform || (cell.kind == Kind::kPredicate && cell.address >= sm::kUniformPredicate);
  auto index = std::ranges::lower_bound(writers->second, before, {}, [&](u32 each) { return entries_[each].moment; });
  while (index != writers->second.begin()) {
    const Entry& entry = entries_[*--index];
    if (is_shared_by_lanes || bit(entry.lanes, lane)) return &entry;
  }
  return nullptr;
}

std::optional<u32> WarpTrace::find(const std::vector<wire::Cell>& cells, size_t start, const wire::Cell& cell,
                                   u32 lane) const {
  for (const wire::Cell& each : cells) {
    if (each.kind == cell.kind && each.address == cell.address && start < words_.size())
      return cell.kind == Kind::kPredicate ? u32{bit(words_[start], lane)} : words_[start + lane % words_of(each)];
    start += words_of(each);
  }
  return std::nullopt;
}

std::optional<u32> WarpTrace::read(const Entry& entry, const wire::Cell& cell, u32 lane) const {
  return find(layouts_.at(entry.pc).reads, entry.first_word, cell, lane);
}

std::optional<u32> WarpTrace::written(const Entry& entry, const wire::Cell& cell, u32 lane) const {
  const Layout& layout = layouts_.at(entry.pc);
  return find(layout.writes, entry.first_word + layout.writes_start, cell, lane);
}

wire::Cell WarpTrace::accessed(const Entry& entry, size_t access, u32 lane) const {
  const Layout& layout = layouts_.at(entry.pc);
  const u32* words = &words_[entry.first_word + layout.accesses_start + (access * kLanes + lane) * kWordsOfAccess];
  return {static_cast<Kind>(words[0]), join(words[1], words[2]), layout.access_bytes[access]};
}

u32 WarpTrace::shuffled_from(const Entry& entry, u32 lane) const {
  return words_[entry.first_word + layouts_.at(entry.pc).accesses_start + lane];
}

std::vector<WarpTrace::Indirect> WarpTrace::indirect(const Entry& entry, u32 lane) const {
  std::vector<Indirect> cells;
  const auto [first, end] = indirect_.equal_range(static_cast<size_t>(&entry - entries_.data()));
  for (auto read = first; read != end; ++read) {
    if (read->second.lane.value_or(lane) == lane) cells.push_back(read->second);
  }
  return cells;
}

}  // namespace wg::debug
