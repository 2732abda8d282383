#include "binary/image.h"

#include <lz4.h>
#include <zstd.h>

#include "support/text.h"

namespace wg::binary {
namespace {

constexpr std::string_view kKind = "fat binary";
constexpr u64 kLargestImage = kGiB;

bool switched_on(const char* name, const char* older_name) {
  return environment(name).value_or(environment(older_name).value_or("0")) != "0";
}

std::string decompress(const Image& image) {
  // A wrong size must not cost a huge allocation: LZ4 expands 255-fold at most, and a zstd frame states its size.
  const Bytes stored = image.stored;
  const u64 stated = ZSTD_getFrameContentSize(stored.data(), stored.size());
  const bool plausible = image.compression == Compression::kLz4
                             ? image.unpacked_size <= 255 * stored.size()
                             : stated == image.unpacked_size || stated == ZSTD_CONTENTSIZE_UNKNOWN;
  if (!plausible || image.unpacked_size > kLargestImage || stored.size() > kLargestImage) {
    throw_corrupt(kKind, text("its {} image claims {} bytes once unpacked", image.name(), image.unpacked_size));
  }
  std::string result(image.unpacked_size, '\0');
  const u64 produced =
      image.compression == Compression::kZstd
          ? ZSTD_decompress(result.data(), result.size(), stored.data(), stored.size())
          : static_cast<u64>(LZ4_decompress_safe(as_text(stored).data(), result.data(), static_cast<int>(stored.size()),
                                                 static_cast<int>(result.size())));
  if (produced != result.size()) throw_corrupt(kKind, text("its {} image does not decompress", image.name()));
  return result;
}

}  // namespace

std::string Target::number() const {
  return text("{}{}", sm, scope == Scope::kExact ? "a" : scope == Scope::kFamily ? "f" : "");
}

std::string Image::name() const {
  return text("{}_{}", kind == ImageKind::kCubin ? "sm" : kind == ImageKind::kPtx ? "compute" : "lto", target.number());
}

bool Image::runs_on(u32 sm) const {
  if (kind == ImageKind::kOther || sm < target.sm) return false;
  if (target.scope == Target::Scope::kExact) return sm == target.sm;
  return sm / 10 == target.sm / 10 || (kind == ImageKind::kPtx && target.scope == Target::Scope::kPortable);
}

std::string Image::unpack() const {
  std::string content = compression == Compression::kNone ? std::string(as_text(stored)) : decompress(*this);
  if (kind == ImageKind::kPtx) content.resize(std::min(content.find('\0'), content.size()));
  return content;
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
