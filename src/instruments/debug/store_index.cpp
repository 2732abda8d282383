#include "instruments/debug/store_index.h"

#include "machine/sm/access.h"

namespace wg::debug {
namespace {

using Kind = wire::Cell::Kind;

constexpr u64 kLineBytes = 256;

// Lines may share a key, so a store is held to the byte when it is found.
u64 key_of(Kind kind, u64 line, const wire::Thread& owner) {
  return line << 16 ^ static_cast<u64>(kind) << 12 ^ (kind == Kind::kLocal ? owner.index : 0);
}

}  // namespace

wire::Cell tensor_cell(u32 rank, u32 lane, u32 column, u32 columns) {
  return {Kind::kTensor, u64{rank} << sm::kSharedOffsetBits | lane / sm::kLanes * hooks::kTensorColumns | column,
          columns};
}

void StoreIndex::add(const Store& store) {
  const wire::Cell& cell = store.cell;
  if ((cell.kind == Kind::kGlobal) == cluster_.has_value() || cell.bytes == 0) return;
  for (u64 line = cell.address / kLineBytes; line <= (cell.address + cell.bytes - 1) / kLineBytes; ++line)
    by_line_[key_of(cell.kind, line, store.thread)].push_back(low_word(stores_.size()));
  stores_.push_back(store);
}

bool StoreIndex::before(const Scene& scene, const hooks::Dispatch& dispatch) {
  const hooks::Effects& effects = dispatch.effects();
  if (effects.accesses.empty() || effects.accesses.front().kind == hooks::AccessKind::kLoad) return false;
  const auto [space, kind, bytes] = effects.accesses.front();
  if (space != hooks::Space::kGeneric && (space == hooks::Space::kGlobal) == cluster_.has_value()) return false;

  const u32 naming_lanes =
      effects.memory.matrices != 0 ? low_word(low_mask(8 * effects.memory.matrices)) : sm::kAllLanes;
  std::array<u64, sm::kLanes> addresses{};
  for (const unsigned warp : SetBits(scene.warps)) {
    dispatch.addresses(warp, 0, addresses);
    std::optional<Store> run;
    for (const unsigned lane : SetBits(dispatch.executing_lanes(warp) & naming_lanes)) {
      const wire::Cell cell = cell_of(dispatch, space, addresses[lane], bytes);
      const bool goes_on = run && cell.kind == run->cell.kind && cell.kind != Kind::kLocal &&
                           cell.address == run->cell.address + run->cell.bytes &&
                           lane == run->thread.lane() + run->cell.bytes / bytes;
      if (goes_on) {
        run->cell.bytes += bytes;
        continue;
      }
      if (run) add(*run);
      run = {scene.moment, scene.thread_at(warp, 1U << lane), scene.pc, bytes, cell};
    }
    if (run) add(*run);
  }
  return false;
}

void StoreIndex::reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  if (reach.kind == hooks::AccessKind::kLoad) return;
  add({scene.moment,
       {dispatch.block(), reach.thread},
       scene.pc,
       reach.bytes,
       cell_of(dispatch, reach.space, reach.address, reach.bytes)});
}

void StoreIndex::moved(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Moved& moved) {
  // The store that was told as a reach has the thread.
  if (stores_.empty() || stores_.back().moment != scene.moment) return;
  add({scene.moment, stores_.back().thread, scene.pc, moved.bytes,
       cell_of(dispatch, moved.to_space, moved.to, moved.bytes),
       cell_of(dispatch, moved.from_space, moved.from, moved.bytes)});
}

void StoreIndex::tensor_work(const Scene& scene, unsigned warp, const hooks::TensorWork& work) {
  using Use = hooks::TensorCells::Use;
  const wire::Thread thread = scene.thread_at(warp, scene.cluster->block(scene.rank).warps[warp].active);
  for (const hooks::TensorCells& cells : work.cells) {
    if (cells.use != Use::kWrite && cells.use != Use::kAccumulate) continue;
    for (u32 lane = cells.first_lane; lane < cells.first_lane + cells.lanes; lane += sm::kLanes)
      add({scene.moment, thread, scene.pc, cells.columns,
           tensor_cell(cells.rank, lane, cells.first_column, cells.columns)});
  }
}

std::optional<StoreIndex::Store> StoreIndex::last(const wire::Cell& cell, const wire::Thread& owner,
                                                  const wire::Moment& before) const {
  const auto line = by_line_.find(key_of(cell.kind, cell.address / kLineBytes, owner));
  if (line == by_line_.end()) return std::nullopt;
  auto index = std::ranges::lower_bound(line->second, before, {}, [&](u32 each) { return stores_[each].moment; });
  while (index != line->second.begin()) {
    Store store = stores_[*--index];
    const u64 offset = cell.address - store.cell.address;
    if (store.cell.kind != cell.kind || offset >= store.cell.bytes ||
        (cell.kind == Kind::kLocal && store.thread != owner))
      continue;
    store.thread.index += low_word(offset / store.bytes_of_thread);
    store.cell = {cell.kind, cell.address - offset % store.bytes_of_thread, store.bytes_of_thread};
    return store;
  }
  return std::nullopt;
}

}  // namespace wg::debug
