// One cubin or PTX text, and the rule by which a GPU picks among several.
#pragma once

#include <string>
#include <vector>

#include "support/bytes.h"

namespace wg::binary {

enum class ImageKind : u8 { kCubin, kPtx, kOther };
enum class Compression : u8 { kNone, kLz4, kZstd };

struct Target {
  // In the order of preference among images of one architecture.
  enum class Scope : u8 { kPortable, kFamily, kExact };

  u32 sm = 0;
  Scope scope = Scope::kPortable;

  // "90a", "100f" or "89".
  std::string number() const;
  auto operator<=>(const Target&) const = default;
};

struct Image {
  ImageKind kind = ImageKind::kOther;
  Target target;
  Compression compression = Compression::kNone;
  Bytes stored;
  u64 unpacked_size = 0;
  u32 toolkit = 0;  // As in CUDA_VERSION, once someone has read the cubin. Only Jetson Orin's choice depends on it.

  // "sm_90a" for a cubin, "compute_90a" for PTX.
  std::string name() const;
  bool runs_on(u32 sm) const;
  // PTX comes without its final NUL. Throws BadInput.
  std::string unpack() const;
};

// Whether a cubin's `toolkit` can decide if it runs on this GPU.
bool toolkit_matters(const Image& image, u32 sm);

struct JitPolicy {
  bool forced = false, disabled = false;

  // From CUDA_FORCE_PTX_JIT, CUDA_DISABLE_PTX_JIT and their older spellings.
  static JitPolicy from_environment();
};

struct ImageChoice {
  const Image* image = nullptr;
  bool only_jit_would_do = false;  // There is no image because JIT is disabled.
};

// The newest cubin that fits, else the newest PTX that does.
ImageChoice choose_image(const std::vector<Image>& images, u32 sm, JitPolicy policy = {});

// Describes PTX text by its `.target` directive; sm 0 if it has none.
Image ptx_image(std::string_view ptx);

}  // namespace wg::binary
