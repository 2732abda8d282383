#include "code/binary/embedded.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "code/binary/fat_binary.h"
#include "code/binary/outline.h"
#include "support/diagnostic.h"

namespace wg::binary {
namespace {

using namespace std::string_view_literals;

struct Needle {
  std::string_view text;
  size_t rare_letter;  // The search looks for this one first.
};
constexpr Needle kContainerStart{"\x50\xed\x55\xba\x01\x00\x10\x00"sv, 3}, kElfStart{"\177ELF\2\1", 0},
    kPtxStart{".version ", 1};

// The first place from `from` up to `to` where the needle starts, or `to`.
u64 search(std::string_view data, const Needle& needle, u64 from, u64 to) {
  const size_t lead = needle.rare_letter;
  const std::string_view window = data.substr(0, to + lead);
  for (size_t at = from + lead; (at = window.find(needle.text[lead], at)) != std::string_view::npos; ++at) {
    if (data.substr(at - lead).starts_with(needle.text)) return at - lead;
  }
  return to;
}

struct Found {
  u64 size = 0;  // To pass over, even if there are no images.
  std::vector<Image> images;
};

Found container_at(Bytes rest) {
  FatBinary container = read_fat_binary(rest);
  return {container.size, std::move(container.images)};
}

Found cubin_at(Bytes rest) {
  if (rest.size() < sizeof(Elf64_Ehdr) || load<Elf64_Ehdr>(rest.data()).e_machine != EM_CUDA) return {};
  const Bytes cubin = rest.first(Elf::extent(rest));
  const Outline outline = outline_cubin(cubin, Bodies::kLeaveUnread);
  if (outline.kernels.empty()) return {cubin.size()};
  return {cubin.size(), {{ImageKind::kCubin, outline.target, Compression::kNone, cubin, cubin.size()}}};
}

Found ptx_at(Bytes rest) {
  // Compilers hold templates of PTX, with a %s where the version or the target goes.
  const std::string_view head = as_text(rest).substr(0, 128);
  if (head.size() < 16 || head[9] < '0' || head[9] > '9' || ptx_image(head).target.sm == 0) return {};
  std::string_view ptx = as_text(rest);
  ptx = ptx.substr(0, search(ptx, kPtxStart, 1, ptx.size()));
  ptx = ptx.substr(0, ptx.find('\0'));
  ptx = ptx.substr(0, ptx_extent(ptx));
  const Outline outline = outline_ptx(ptx, Bodies::kLeaveUnread);
  if (outline.kernels.empty()) return {ptx.size()};
  return {ptx.size(), {{ImageKind::kPtx, outline.target, Compression::kNone, as_bytes(ptx), ptx.size()}}};
}

struct Signature {
  Needle start;
  Found (*read)(Bytes rest);
};
constexpr std::array<Signature, 3> kSignatures{
    {{kContainerStart, container_at}, {kElfStart, cubin_at}, {kPtxStart, ptx_at}}};

}  // namespace

void find_embedded(const FileView& file, Bytes data, std::vector<Module>& modules) {
  // A window stays in the processor's cache for all three searches.
  constexpr u64 kWindow = 128 * kKiB, kReleaseStep = 16 * kMiB;
  // A false start can cost a pass over all that follows it.
  constexpr u32 kMostFalseStarts = 100;
  std::array<u64, kSignatures.size()> clear_to{};
  u32 false_starts = 0;
  u64 released = 0;
  for (u64 at = 0; at < data.size();) {
    u64 first = std::min(at + kWindow, data.size());
    const Signature* signature = nullptr;
    for (size_t i = 0; i < kSignatures.size(); ++i) {
      if (clear_to[i] >= first) continue;
      clear_to[i] = search(as_text(data), kSignatures[i].start, std::max(at, clear_to[i]), first);
      if (clear_to[i] == first) continue;
      first = clear_to[i];
      signature = &kSignatures[i];
    }
    Found found;
    try {
      if (signature != nullptr) found = signature->read(data.subspan(first));
    } catch (const BadInput&) {
      if (++false_starts > kMostFalseStarts) throw_corrupt("file", "its data is full of broken device code");
    }
    at = first + std::max<u64>(found.size, signature != nullptr ? 1 : 0);
    if (!found.images.empty()) modules.push_back({Module::Use::kEmbedded, std::move(found.images)});
    if (at - released < kReleaseStep) continue;
    file.release(data.subspan(released, at - released));
    released = at;
  }
  if (data.size() >= kWindow) file.release(data.subspan(released));
}

}  // namespace wg::binary
