// Arrays, and the pool of headers that texture and surface handles index.
#pragma once

#include "machine/driver/commands.h"
#include "machine/driver/memory.h"
#include "machine/sm/texture_header.h"

namespace wg::driver {

// The layout of an array is the driver's secret, so here it is simply dense.
struct Array {
  sm::TexelLayout texels;
  Extent declared;  // In texels; 0 for a dimension that it does not have.
  u32 flags = 0;
  std::shared_ptr<const void> storage;  // The levels of a mipmap share it.

  // Throws Error.
  static Array allocate(Context& context, sm::TexelLayout texels, const Extent& declared, u32 flags);

  // Throws Error unless the box, whose width and x count bytes, is inside.
  Region region(const Extent& position, const Extent& box) const;
};

class TexturePool {
 public:
  explicit TexturePool(Memory& memory);

  u64 address() const { return buffer_->address(); }
  // Returns the handle, which is never 0. Throws Error.
  u64 add(const sm::TextureHeader& header);
  void remove(u64 handle);

 private:
  sm::TextureHeader& entry(u64 handle) const;

  std::unique_ptr<Buffer> buffer_;
  u64 next_unused_ = 1;
  std::vector<u64> free_;
};

}  // namespace wg::driver
