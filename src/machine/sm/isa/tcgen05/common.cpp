#include "machine/sm/isa/tcgen05/common.h"

#include "machine/sm/dispatch_view.h"
#include "support/text.h"

namespace wg::sm::tcgen05 {

std::vector<Block*> blocks_of(const Group& group, unsigned warp, bool is_pair) {
  if (!is_pair) return {&group.block};
  const Cluster& cluster = group.block.cluster;
  if (cluster.size() % 2 != 0) {
    throw Fault(Fault::Kind::kIllegalInstruction,
                text("it uses .cta_group::2, which needs clusters of an even size, but these have {}", cluster.size()),
                issuer(group, warp));
  }
  return {&cluster.block(group.block.rank & ~1U), &cluster.block(group.block.rank | 1)};
}

void announce(const Group& group, unsigned warp, std::string_view name, const hooks::TensorWork& work) {
  const Cluster& cluster = group.block.cluster;
  for (const auto& watcher : cluster.watchers) watcher->tensor_work(DispatchView(*group.current, group), warp, work);
  for (const hooks::TensorCells& cells : work.cells) {
    if (cells.use < CellUse::kRead) continue;
    cluster.block(cells.rank)
        .tensor_memory.check(name, cells.use == CellUse::kRead, cells.first_column, cells.columns, issuer(group, warp));
  }
}

void issue(const Group& group, unsigned warp, std::function<void()> effect) {
  if (!group.launch.completes_late) return effect();
  group.block.cluster.in_flight.add(InFlight::Kind::kTensorWork, group.owner(warp),
                                    [effect = std::move(effect)](Group* /*waiting*/) { effect(); });
}

}  // namespace wg::sm::tcgen05
