#include "machine/repeats/recording.h"

#include <algorithm>

#include "machine/sm/texture_header.h"

namespace wg::repeats {
namespace {

using Seal = memory::AddressSpace::Seal;

constexpr u64 kTexturePoolBytes = sm::kTexturePoolEntries * sizeof(sm::TextureHeader);

bool are_in(const std::vector<Patch>& patches, const u8* page) {
  return std::ranges::all_of(patches, [&](const Patch& patch) { return patch.is_in(page); });
}

bool is_settled(const Recording::Page& page, const Seal& seal) { return seal.stamp != 0 && seal.stamp == page.settled; }

bool offers_inputs(const Recording::Page& page, const Seal& seal, const sm::Launch& launch) {
  const memory::Rights needed =
      (page.inputs.empty() ? 0 : launch.to_read) | (page.outputs.empty() ? 0 : launch.to_write);
  return (seal.rights & needed) == needed && (is_settled(page, seal) || are_in(page.inputs, seal.data));
}

}  // namespace

bool is_in_texture_pool(const sm::Launch& launch, u64 address) {
  return launch.texture_pool != 0 && address - launch.texture_pool < kTexturePoolBytes;
}

std::optional<Seal> open_page(const sm::Launch& launch, u64 page) {
  if (!is_in_texture_pool(launch, page) && !is_in_texture_pool(launch, page + memory::kPageSize - 1))
    return launch.memory->seal(page);
  u8* data = launch.memory->translate(page, memory::kPageSize);
  return data == nullptr ? std::nullopt : std::optional(Seal{0, memory::kAnyReading, data});
}

bool Recording::replay(const sm::Launch& launch) {
  for (size_t bank = 1; bank < banks.size(); ++bank) {
    if (!std::ranges::equal(banks[bank], launch.banks[bank])) return false;
  }
  std::vector<Seal> seals;
  seals.reserve(pages.size());
  for (Page& page : pages) {
    const std::optional<Seal> seal = open_page(launch, page.address);
    if (!seal || !offers_inputs(page, *seal, launch)) {
      std::swap(page, pages.front());  // What changed once will probably change again.
      return false;
    }
    seals.push_back(*seal);
  }
  for (size_t i = 0; i < pages.size(); ++i) {
    Page& page = pages[i];
    if (is_settled(page, seals[i]) || are_in(page.outputs, seals[i].data)) {
      page.settled = seals[i].stamp;
      continue;
    }
    for (const Patch& patch : page.outputs) patch.write_to(seals[i].data);
    launch.memory->translate(page.address, 1);  // Breaks the seal, on which other recordings may count.
  }
  return true;
}

u64 Recording::bytes() const {
  u64 total = sizeof *this + pages.size() * sizeof(Page);
  for (const std::vector<u8>& bank : banks) total += bank.size();
  for (const Page& page : pages) {
    for (const Patch& patch : page.inputs) total += patch.bytes();
    for (const Patch& patch : page.outputs) total += patch.bytes();
  }
  return total;
}

}  // namespace wg::repeats
