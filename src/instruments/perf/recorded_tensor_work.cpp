// What a product or copy of tcgen05 costs. The figures are from SemiAnalysis's microbench-blackwell, on a B200.
#include "instruments/perf/recorder.h"
#include "support/real.h"

namespace wg::perf {
namespace {

// Whatever its kind, a product updates two columns of tensor memory a cycle. Shared memory gives eight lines.
constexpr u32 kColumnsPerCycle = 2, kLinesPerCycle = 8;
// From the end of its cycles to the arrival of its commit, and what an A in shared memory and a pair add to that.
constexpr u16 kLatency = 56, kSharedLatency = 32, kPairLatency = 30;

}  // namespace

void ClusterRecorder::tensor_work(const hooks::Dispatch& dispatch, unsigned index, const hooks::TensorWork& work) {
  MicroOp& uop = program_.uop(dispatch.pc());
  if (uop.action != Action::kTensorWork) return;
  const double products = real(u64{work.rows} * work.columns * work.depth * work.blocks);
  uop.operations_per_thread = static_cast<float>(2 * products / count_bits(dispatch.executing_lanes(index)));

  const size_t lines = (work.lines[0].size() + work.lines[1].size()) / work.blocks;
  const TensorCost cost{
      .multiplying = static_cast<u16>(work.rows == 0 ? 0 : work.cells.back().columns / kColumnsPerCycle),
      .reading = static_cast<u16>(divide_up(lines, kLinesPerCycle)),
      .latency = static_cast<u16>(kLatency + (work.lines[0].empty() ? 0 : kSharedLatency) +
                                  (work.blocks == 1 ? 0 : kPairLatency)),
      .blocks = work.blocks};
  Warp& warp = warp_at(dispatch, index);
  warp.push(cost);
  warp.amend([](Entry& entry) { ++entry.lines; });
}

}  // namespace wg::perf
