#include "machine/sm/places.h"

namespace wg::sm {
namespace {

using EightPlaces = u16 __attribute__((vector_size(kPlacesSpoilt * sizeof(u16))));

constexpr auto kSetBitsOfByte = [] {
  std::array<std::array<u16, kPlacesSpoilt>, 256> table{};
  for (u32 byte = 0; byte < table.size(); ++byte) {
    size_t count = 0;
    for (const unsigned index : SetBits(byte)) table[byte][count++] = static_cast<u16>(index);
  }
  return table;
}();

}  // namespace

u32 list_places(u32 warps, const u32* lanes, u16* places) {
  u32 count = 0;
  for (const unsigned warp : SetBits(warps)) {
    const u32 mask = lanes[warp];
#pragma GCC unroll 4
    for (unsigned first = 0; first < kLanes; first += kPlacesSpoilt) {
      const u32 byte = mask >> first & 0xff;
      store(places + count, load<EightPlaces>(kSetBitsOfByte[byte].data()) + static_cast<u16>(warp * kLanes + first));
      count += count_bits(byte);
    }
  }
  return count;
}

}  // namespace wg::sm
