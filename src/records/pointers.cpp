#include "records/pointers.h"

#include <algorithm>

namespace wg::records {
namespace {

// Cards and the simulator allocate between these, so most numbers need no look-up.
constexpr u64 kLowestAddress = u64{1} << 44, kEndOfAddresses = u64{1} << 47;
constexpr u64 kMostDigestedBytes = 64 * kMiB;

}  // namespace

void PointerFinder::name_all_of_size(u64 size) {
  std::vector<Extent> peers = allocations_.of_size(size);
  std::ranges::sort(peers, {}, &Extent::id);
  const bool reads_them = size <= kMostDigestedBytes / peers.size();
  std::map<u64, u64> earlier_twins;
  for (u64 index = 0; index < peers.size(); ++index) {
    u64 content = Pointer::kNoName;
    if (reads_them) {
      const u64 digest = digest_of_(peers[index]);
      content = digest + scramble(earlier_twins[digest]++);
    }
    names_[peers[index].id] = {index, peers.size() - 1 - index, content};
  }
}

void PointerFinder::find(Bytes bytes, u64 offset, std::vector<Pointer>& found) {
  for (u64 at = 0; at + sizeof(u64) <= bytes.size(); at += sizeof(u64)) {
    const u64 word = load<u64>(&bytes[at]);
    if (word < kLowestAddress || word >= kEndOfAddresses) continue;
    const auto add = [&](const Extent& target) {
      if (!names_.contains(target.id)) name_all_of_size(target.size);
      found.push_back({offset + at, target.size, word - target.address, names_.at(target.id)});
    };
    const std::optional<Extent> inside = allocations_.allocation_at(word);
    if (inside) add(*inside);
    if (inside && inside->address != word) continue;
    if (const std::optional<Extent> ended = allocations_.allocation_at(word - 1)) add(*ended);
  }
}

std::vector<u64> equal_pointers(const std::vector<Pointer>& a, const std::vector<Pointer>& b) {
  std::vector<u64> best;
  for (size_t way = 0; way < Pointer{}.names.size(); ++way) {
    std::vector<u64> places;
    for (const Pointer& one : a) {
      const auto is_same = [&](const Pointer& other) {
        return one.size == other.size && one.offset == other.offset && one.names[way] == other.names[way];
      };
      if (one.names[way] == Pointer::kNoName || (!places.empty() && places.back() == one.at)) continue;
      if (std::ranges::any_of(std::ranges::equal_range(b, one.at, {}, &Pointer::at), is_same)) places.push_back(one.at);
    }
    if (places.size() > best.size()) best = std::move(places);
  }
  return best;
}

}  // namespace wg::records
