#include "machine/device/standing.h"

#include <algorithm>
#include <map>

#include "machine/sm/waits.h"
#include "records/spool.h"
#include "records/standing.h"

namespace wg::device {
namespace {

class Places {
 public:
  explicit Places(const sm::Code& code) : code_(code) {}

  void add(const sm::Block& block) {
    for (const unsigned index : SetBits(block.living)) {
      for (const sm::Split& split : sm::splits_of(block.warps[index])) add(block, index, split);
    }
  }

  std::vector<records::WarpPlace> sorted() const {
    std::vector<records::WarpPlace> places;
    for (const auto& [key, entry] : entries_) places.push_back(entry.place);
    std::ranges::stable_sort(places, std::greater<>(), &records::WarpPlace::warps);
    return places;
  }

 private:
  struct Entry {
    records::WarpPlace place;
    std::optional<Dim3> latest_block;
    u32 counted_warps = 0;  // Of that block.
  };

  void add(const sm::Block& block, unsigned warp, const sm::Split& split) {
    const bool waits = split.wait != sm::Wait::kNone;
    const u32 pc = split.pc - (waits ? 1 : 0);  // A split waits with its counter past the instruction.
    const std::string wait = waits ? sm::describe_wait(block, split) : "";
    Entry& entry = entries_[{pc, wait}];
    records::WarpPlace& place = entry.place;
    if (place.warps == 0) {
      const sm::Function& function = code_.function_at(pc);
      place = {.function = function.name,
               .offset = code_.address_of(pc) - code_.address_of(0) - function.offset,
               .instruction = code_.ops()[pc].detail->instruction.text,
               .wait = wait,
               .block = block.index_of(warp),
               .lanes = split.lanes,
               .is_whole_warp = split.lanes == block.warps[warp].alive};
    }
    if (entry.latest_block != block.index_of(warp)) {
      entry.latest_block = block.index_of(warp);
      ++place.blocks;
      entry.counted_warps = 0;
    }
    const unsigned number = warp % block.warps_per_block();
    place.warps += bit(entry.counted_warps, number) ? 0 : 1;
    entry.counted_warps |= 1U << number;
    if (place.blocks == 1) place.warps_of_block = entry.counted_warps;
  }

  const sm::Code& code_;
  std::map<std::pair<u32, std::string>, Entry> entries_;
};

}  // namespace

void record_standing(records::Sink& sink, const sm::Launch& launch, const std::vector<const sm::Cluster*>& resident,
                     u64 finished_blocks) {
  std::vector<const sm::Block*> blocks;
  for (const sm::Cluster* cluster : resident) {
    for (u32 rank = 0; rank < cluster->size(); ++rank) blocks.push_back(&cluster->block(rank));
  }
  std::ranges::sort(blocks, {},
                    [](const sm::Block* block) { return std::tuple(block->index.z, block->index.y, block->index.x); });
  Places places(*launch.code);
  u64 resident_blocks = 0;
  for (const sm::Block* block : blocks) {
    places.add(*block);
    for (u32 member = 0; member < block->blocks; ++member) {
      const u32 warps = block->warps_per_block();
      const bool has_ended = launch.gang != 1 && (block->living >> member * warps & low_mask(warps)) == 0;
      ++(has_ended ? finished_blocks : resident_blocks);
    }
  }
  sink.put(records::Standing{.command = records::this_command(),
                             .kernel = std::string(launch.info.kernel),
                             .cubin = sink.keep(launch.info.cubin),
                             .blocks = launch.info.grid.count(),
                             .blocks_done = finished_blocks,
                             .blocks_resident = resident_blocks,
                             .places = places.sorted()});
}

}  // namespace wg::device
