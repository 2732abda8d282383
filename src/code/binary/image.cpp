#include "code/binary/image.h"

#include "code/binary/unpacking.h"
#include "support/text.h"

namespace wg::binary {
namespace {

bool switched_on(const char* name, const char* older_name) {
  return environment(name).value_or(environment(older_name).value_or("0")) != "0";
}

// CUDA 13 renamed Thor's architecture.
u32 current_name(u32 sm) { return sm == 101 ? 110 : sm; }

bool is_tegra(u32 sm) { return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || current_name(sm) == 110; }

}  // namespace

std::string Target::number() const {
  return text("{}{}", sm, scope == Scope::kExact ? "a" : scope == Scope::kFamily ? "f" : "");
}

std::string Image::name() const {
  return text("{}_{}", kind == ImageKind::kCubin ? "sm" : kind == ImageKind::kPtx ? "compute" : "lto", target.number());
}

// Machine code does not cross between Tegra and other GPUs, nor from one Tegra to another.
bool Image::runs_on(u32 sm) const {
  constexpr u32 kFirstToolkitForBoth = 13020;
  if (kind == ImageKind::kOther) return false;
  if (current_name(sm) == current_name(target.sm)) return true;
  if (sm < target.sm || target.scope == Target::Scope::kExact) return false;
  if (kind == ImageKind::kPtx && target.scope == Target::Scope::kPortable) return true;
  if (toolkit_matters(*this, sm)) return toolkit >= kFirstToolkitForBoth;
  return sm / 10 == target.sm / 10 && !is_tegra(sm) && !is_tegra(target.sm);
}

// From CUDA 13.2 on, Orin runs the code of Ampere's other GPUs.
bool toolkit_matters(const Image& image, u32 sm) {
  return image.kind == ImageKind::kCubin && sm == 87 && (image.target.sm == 80 || image.target.sm == 86);
}

std::string Image::unpack() const {
  std::string room(room_to_unpack(*this), '\0');
  const Bytes content = unpack_into(*this, room.data());
  if (compression == Compression::kNone) return std::string(as_text(content));
  room.resize(content.size());
  return room;
}

JitPolicy JitPolicy::from_environment() {
  return {.forced = switched_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"),
          .disabled = switched_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT")};
}

ImageChoice choose_image(const std::vector<Image>& images, u32 sm, JitPolicy policy) {
  const auto newest = [&](ImageKind kind) {
    const Image* best = nullptr;
    for (const Image& image : images) {
      if (image.kind == kind && image.runs_on(sm) && (best == nullptr || image.target > best->target)) best = &image;
    }
    return best;
  };
  if (const Image* cubin = newest(ImageKind::kCubin); cubin != nullptr && !policy.forced) return {cubin};
  const Image* ptx = newest(ImageKind::kPtx);
  if (policy.disabled) return {nullptr, ptx != nullptr};
  return {ptx};
}

Image ptx_image(std::string_view ptx) {
  Image image{.kind = ImageKind::kPtx, .target = {}, .stored = as_bytes(ptx)};
  for (size_t at = ptx.find(".target"); at != std::string_view::npos; at = ptx.find(".target", at + 1)) {
    std::string_view rest = trim(ptx.substr(at + 7, 32));
    if (!rest.starts_with("sm_")) continue;
    rest.remove_prefix(3);
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    image.target.sm = low_word(parse_unsigned(rest.substr(0, digits)).value_or(0));
    if (rest.substr(digits).starts_with('a')) image.target.scope = Target::Scope::kExact;
    if (rest.substr(digits).starts_with('f')) image.target.scope = Target::Scope::kFamily;
    break;
  }
  return image;
}

}  // namespace wg::binary
