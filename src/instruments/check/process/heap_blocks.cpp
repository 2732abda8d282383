#include "instruments/check/process/heap_blocks.h"

#include "support/text.h"

namespace wg::check {

void HeapBlocks::add(u64 address, u64 bytes, Call call) {
  blocks_.erase(blocks_.lower_bound(address), blocks_.lower_bound(address + bytes));
  blocks_[address] = {bytes, std::move(call)};
}

void HeapBlocks::remove(u64 address, Call call) {
  const auto found = blocks_.find(address);
  if (found != blocks_.end() && found->second.freed.work == nullptr) {
    found->second.freed = std::move(call);
    return;
  }
  if (address == 0) return;
  records::Finding finding = finding_for("a kernel frees memory", address);
  finding.parties = {call.work->party(findings_, "frees it", call.site)};
  if (finding.kind == FindingKind::kOutOfBounds) finding.remedy = "free only what malloc or new gave in a kernel";
  if (findings_.is_new(finding.kind, address_of(call.site))) findings_.report(std::move(finding));
}

bool HeapBlocks::holds(u64 address, u64 bytes) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return false;
  const auto& [start, block] = *std::prev(after);
  return block.freed.work == nullptr && address + bytes <= start + block.size;
}

records::Finding HeapBlocks::finding_for(std::string_view what, u64 address) const {
  records::Finding finding{FindingKind::kOutOfBounds,
                           text("{} at {:#x}, in no block of the device's heap", what, address),
                           "check the index, and the size that malloc or new was given"};
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return finding;
  const auto& [start, block] = *std::prev(after);
  finding.summary =
      text("{} at byte {} of a block of {} bytes of the device's heap", what, address - start, block.size);
  finding.memory = {block.made.work->party(findings_, "allocated the block", block.made.site)};
  if (block.freed.work != nullptr && address - start < block.size) {
    finding.kind = FindingKind::kUseAfterFree;
    finding.summary += ", which has been freed";
    finding.remedy = "free it once, after its last use by any thread";
    finding.memory.push_back(block.freed.work->party(findings_, "freed it", block.freed.site));
  }
  return finding;
}

}  // namespace wg::check
