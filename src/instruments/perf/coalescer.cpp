#include "instruments/perf/coalescer.h"

namespace wg::perf {
namespace {

constexpr u32 kBanks = 32, kWordBytes = 4, kTagsPerCycle = 4;

// The most words that these lanes want from one bank. A wide access is aligned, so its first word stands for it.
u32 conflict_degree(const LaneAddresses& addresses, u32 lanes, bool serial) {
  std::array<u8, kBanks> depth{};
  std::array<std::array<u32, 32>, kBanks> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  u32 deepest = 0;
  for (const unsigned lane : SetBits(lanes)) {
    const u32 word = low_word(addresses[lane] / kWordBytes), bank = word % kBanks;
    const u32* const first = words[bank].data();
    if (!serial && std::find(first, first + depth[bank], word) != first + depth[bank]) continue;
    words[bank][depth[bank]] = word;
    deepest = std::max<u32>(deepest, ++depth[bank]);
  }
  return deepest;
}

BankUse in_passes(const LaneAddresses& addresses, u32 lanes, u32 passes, bool serial) {
  BankUse use;
  const u32 width = 32 / passes;
  for (u32 first = 0; first < 32; first += width) {
    const u32 these = lanes & low_word(low_mask(width) << first);
    use.wavefronts += these == 0 ? 0 : conflict_degree(addresses, these, serial);
    use.ideal_wavefronts += these == 0 ? 0 : 1;
  }
  return use;
}

bool pairs_agree(const LaneAddresses& addresses, u32 lanes, unsigned distance) {
  for (const unsigned lane : SetBits(lanes)) {
    if (bit(lanes, lane ^ distance) && addresses[lane] != addresses[lane ^ distance]) return false;
  }
  return true;
}

// Gathers the bytes that lanes name, line by line.
class NamedLines {
 public:
  explicit NamedLines(Coalesced& coalesced) : footprint_(coalesced) { coalesced.count = 0; }

  void add(u64 address, u32 bytes, u32 times = 1) {
    const u64 line = address / kLineBytes;
    // Scattered lanes would each search all the lines so far, so a filter spares most of them that.
    const u64 mark = u64{1} << (scramble(line & LineRequest::kLineMask) % 64);
    u32 index = line > highest_ || (marks_ & mark) == 0 ? footprint_.count : 0;
    marks_ |= mark;
    while (index < footprint_.count && footprint_.lines[index].line != (line & LineRequest::kLineMask)) ++index;
    if (index == footprint_.count) {
      footprint_.lines[footprint_.count++] = {.line = line & LineRequest::kLineMask};
      named_[index] = {};
      repeats_[index] = {};
      highest_ = std::max(highest_, line);
    }
    const u32 sector = address % kLineBytes / kSectorBytes,
              mask = low_word(low_mask(bytes) << (address % kSectorBytes));
    // A repeated word needs another packet only if the latest packet has that word already.
    Repeats& repeats = repeats_[index][sector];
    if (repeats.packets == 0 || (repeats.latest & mask) != 0) repeats = {0, repeats.packets + 1};
    repeats.latest |= mask;
    if (times > 1) repeats = {mask, repeats.packets + times - 1};
    named_[index][sector] |= mask;
  }

  void finish() {
    u32 bytes = footprint_.sectors = 0;
    for (u32 index = 0; index < footprint_.count; ++index) {
      u32 sectors = 0, whole = 0, packets = 0, partial_bytes = 0;
      for (u32 sector = 0; sector < kSectorsPerLine; ++sector) {
        const u32 named = named_[index][sector];
        if (named == 0) continue;
        sectors |= 1U << sector;
        whole |= u32{named == 0xffff'ffff} << sector;
        packets += repeats_[index][sector].packets;
        bytes += count_bits(named);
        partial_bytes = std::max(partial_bytes, count_bits(named) % kSectorBytes);
        ++footprint_.sectors;
      }
      footprint_.lines[index] = {footprint_.lines[index].line, sectors & 15, whole & 15, packets & 255,
                                 partial_bytes & 255};
    }
    footprint_.ideal_sectors = low_word(divide_up(bytes, kSectorBytes));
  }

 private:
  struct Repeats {
    u32 latest, packets;
  };

  Coalesced& footprint_;
  u64 highest_ = 0, marks_ = 0;
  std::array<std::array<u32, kSectorsPerLine>, 128> named_;
  std::array<std::array<Repeats, kSectorsPerLine>, 128> repeats_;
};

u32 passes_for(u32 bytes) { return std::max(bytes / kWordBytes, 1U); }

}  // namespace

bool names_one_address(const LaneAddresses& addresses, u32 lanes) {
  const u64 first = addresses[lowest_bit(lanes)];
  for (const unsigned lane : SetBits(lanes)) {
    if (addresses[lane] != first) return false;
  }
  return true;
}

// L1 keeps its data in the banks of shared memory, so words at one offset of different lines conflict.
void coalesce(const LaneAddresses& addresses, u32 lanes, u32 bytes, Coalesced& coalesced) {
  NamedLines lines(coalesced);
  const bool is_one = names_one_address(addresses, lanes);
  if (is_one) lines.add(addresses[lowest_bit(lanes)], bytes, count_bits(lanes));
  for (const unsigned lane : SetBits(is_one ? 0 : lanes)) lines.add(addresses[lane], bytes);
  lines.finish();
  const u32 passes = passes_for(bytes);
  coalesced.cycles =
      std::max(in_passes(addresses, is_one && passes == 1 ? 1U << lowest_bit(lanes) : lanes, passes, false).wavefronts,
               low_word(divide_up(coalesced.count, kTagsPerCycle)));
}

void coalesce_local(const LaneAddresses& offsets, u32 lanes, u32 bytes, Coalesced& coalesced) {
  NamedLines lines(coalesced);
  for (u32 word = 0; word < std::min(passes_for(bytes), 4U); ++word) {
    for (const unsigned lane : SetBits(lanes)) {
      const u64 offset = offsets[lane] & low_mask(24);
      lines.add((offset / kWordBytes + word) * kLineBytes + lane * kWordBytes + offset % kWordBytes,
                std::min(bytes, kWordBytes));
    }
  }
  lines.finish();
  coalesced.cycles = std::max(passes_for(bytes), low_word(divide_up(coalesced.count, kTagsPerCycle)));
}

u32 count_copy_requests(const LaneAddresses& from, const LaneAddresses& to, u32 lanes) {
  constexpr u64 kNowhere = ~u64{0};
  u32 requests = 0;
  for (; lanes != 0; ++requests) {
    const unsigned first = lowest_bit(lanes);
    std::array<u64, kSectorsPerLine> places{kNowhere, kNowhere, kNowhere, kNowhere};
    for (const unsigned lane : SetBits(lanes)) {
      if ((from[lane] ^ from[first]) >= kLineBytes || (to[lane] ^ to[first]) >= kLineBytes) continue;
      u64& place = places[from[lane] % kLineBytes / kSectorBytes];
      if (place == kNowhere) place = to[lane] / kSectorBytes;
      if (place == to[lane] / kSectorBytes) lanes &= ~(1U << lane);
    }
  }
  return requests;
}

// A wide access goes a half or a quarter of the warp at a time. A load takes twice as many lanes if each shares its
// address with its neighbour, or each with the lane two away.
BankUse use_banks(const LaneAddresses& addresses, u32 lanes, u32 bytes, BankAccess access) {
  u32 passes = passes_for(bytes);
  if (passes > 1 && access == BankAccess::kLoad &&
      (pairs_agree(addresses, lanes, 1) || pairs_agree(addresses, lanes, 2)))
    passes /= 2;
  return in_passes(addresses, lanes, passes, access == BankAccess::kSerial);
}

}  // namespace wg::perf
