#include "instruments/debug/archive.h"

namespace wg::debug {
namespace {

constexpr u64 kMostBytes = 512 * kMiB;
// Up to so many dispatches, one replay traces every warp of a cluster, as a value often came through several.
constexpr u64 kShortRun = 1 << 13;

class Tracer final : public Visitor {
 public:
  Tracer(u64 cluster, std::optional<u32> only_warp) : cluster_(cluster), only_warp_(only_warp) {}

  std::map<u32, WarpTrace> traces;  // By the warp's number in its cluster.

 private:
  WarpTrace* trace_of(const Scene& scene, const hooks::Dispatch* dispatch, unsigned warp) {
    const u32 number = scene.rank * sm::kMaxWarps + warp;
    const bool executes = dispatch == nullptr || dispatch->executing_lanes(warp) != 0 ||
                          dispatch->effects().control == hooks::Control::kBranch;
    return executes && only_warp_.value_or(number) == number ? &traces[number] : nullptr;
  }

  bool wants(const Scene& scene) override { return scene.cluster->number() == cluster_; }

  bool before(const Scene& scene, const hooks::Dispatch& dispatch) override {
    open_.clear();
    for (const unsigned warp : SetBits(scene.warps)) {
      WarpTrace* trace = trace_of(scene, &dispatch, warp);
      if (trace == nullptr) continue;
      trace->before(scene, dispatch, warp);
      open_.emplace_back(warp, trace);
    }
    return false;
  }

  bool after(const Scene& /*scene*/, const hooks::Dispatch& dispatch) override {
    for (const auto& [warp, trace] : open_) trace->after(dispatch, warp);
    return false;
  }

  void reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach) override {
    if (reach.kind != hooks::AccessKind::kLoad || dispatch.effects().memory.kind != hooks::MemoryUse::Kind::kTexture)
      return;
    if (WarpTrace* trace = trace_of(scene, nullptr, reach.thread / sm::kLanes))
      trace->add({reach.thread % sm::kLanes, cell_of(dispatch, reach.space, reach.address, reach.bytes)});
  }

  void tensor_work(const Scene& scene, unsigned warp, const hooks::TensorWork& work) override {
    constexpr size_t kLinesFollowed = 8;
    using Use = hooks::TensorCells::Use;
    WarpTrace* trace = trace_of(scene, nullptr, warp);
    if (trace == nullptr) return;
    for (const hooks::TensorCells& cells : work.cells) {
      if (cells.use != Use::kRead && cells.use != Use::kAccumulate) continue;
      for (u32 lane = cells.first_lane; lane < cells.first_lane + cells.lanes; lane += sm::kLanes)
        trace->add({std::nullopt, tensor_cell(cells.rank, lane, cells.first_column, cells.columns)});
    }
    for (const std::vector<u32>& lines : work.lines) trace->add_lines(scene, lines, kLinesFollowed, 0);
  }

  u64 cluster_;
  std::optional<u32> only_warp_;
  std::vector<std::pair<unsigned, WarpTrace*>> open_;
};

}  // namespace

Archive::Presence Archive::presence(const Stretch& stretch, u64 cluster) {
  const auto [entry, is_new] = presences_.try_emplace({stretch.epoch, cluster});
  Presence& found = entry->second;
  for (u32 index = 0; is_new && index < stretch.turns.size(); ++index) {
    const Stretch::Turn& turn = stretch.turns[index];
    if (turn.cluster != cluster) continue;
    const u64 last = turn.last > turn.first ? turn.last : limit_.dispatch;
    found = {true, found.begins || turn.first == 0, found.dispatches + last - turn.first, index};
  }
  return found;
}

void Archive::run(const Stretch& stretch, std::optional<u64> cluster, Visitor& visitor) {
  if (bytes_ > kMostBytes) {
    traces_.clear();
    stores_.clear();
    bytes_ = 0;
  }
  wire::Moment end = limit_;
  if (cluster) end = std::min(end, {stretch.epoch, presence(stretch, *cluster).last_turn, ~u64{0}});
  replay_.run(stretch, end, visitor);
  work_ += stretch.work;
}

std::shared_ptr<const WarpTrace> Archive::trace_of(const Stretch& stretch, const wire::Thread& thread) {
  const u64 cluster = stretch.launch->cluster_of(thread.block);
  const u32 warp = stretch.launch->rank_of(thread.block) * sm::kMaxWarps + thread.warp();
  if (const auto known = traces_.find({stretch.epoch, cluster, warp}); known != traces_.end()) return known->second;
  Tracer tracer(cluster, presence(stretch, cluster).dispatches <= kShortRun ? std::nullopt : std::optional(warp));
  tracer.traces.try_emplace(warp);
  run(stretch, cluster, tracer);
  for (auto& [number, trace] : tracer.traces) {
    bytes_ += trace.bytes();
    traces_[{stretch.epoch, cluster, number}] = std::make_shared<WarpTrace>(std::move(trace));
  }
  return traces_.at({stretch.epoch, cluster, warp});
}

std::shared_ptr<const StoreIndex> Archive::stores_of(const Stretch& stretch, std::optional<u64> cluster) {
  if (const auto known = stores_.find({stretch.epoch, cluster}); known != stores_.end()) return known->second;
  auto index = std::make_shared<StoreIndex>(cluster);
  run(stretch, cluster, *index);
  bytes_ += index->bytes();
  return stores_[{stretch.epoch, cluster}] = index;
}

}  // namespace wg::debug
