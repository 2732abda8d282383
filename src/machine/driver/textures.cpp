#include "machine/driver/textures.h"

#include "machine/driver/context.h"

namespace wg::driver {

Array Array::allocate(Context& context, sm::TexelLayout texels, const Extent& declared, u32 flags) {
  texels.layered = (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0;
  const bool is_3d = declared.depth != 0 && !texels.layered;
  const u64 widest = is_3d ? 16384 : texels.layered ? 32768 : 131072, tallest = std::min<u64>(widest, 65536);
  require(declared.width != 0 && declared.width <= widest && declared.height <= tallest && declared.depth <= 16384);
  require((declared.height != 0 || !is_3d) && (declared.depth != 0 || !texels.layered));
  if ((flags & cudaArrayCubemap) != 0) {
    require(declared.width == declared.height && declared.depth % 6 == 0 &&
            (declared.depth == 6 || (flags & cudaArrayLayered) != 0));
  }
  texels.width = low_word(declared.width);
  texels.height = std::max(low_word(declared.height), 1U);
  texels.depth = std::max(low_word(declared.depth), 1U);
  texels.pitch = u64{texels.width} * texels.texel_bytes();
  const auto most_levels =
      static_cast<u8>(std::bit_width(std::max({texels.width, texels.height, is_3d ? texels.depth : 1})));
  texels.levels = std::clamp<u8>(texels.levels, 1, most_levels);

  Memory& memory = context.memory();
  texels.address = context.allocate({.size = texels.level(texels.levels).address, .is_variable = true});
  return {texels, declared, flags, {pointer_to(texels.address), [&memory](const void* data) {
                                      memory.remove(address_of(data));
                                    }}};
}

Region Array::region(const Extent& position, const Extent& box) const {
  const auto inside = [](u64 first, u64 count, u64 size) { return first <= size && count <= size - first; };
  require(inside(position.width, box.width, texels.pitch) && inside(position.height, box.height, texels.height) &&
          inside(position.depth, box.depth, texels.depth));
  const u64 slice_pitch = texels.pitch * texels.height;
  return {texels.address + position.width + position.height * texels.pitch + position.depth * slice_pitch, texels.pitch,
          slice_pitch};
}

// Pinned memory starts as zeros, which is what an unused entry holds, and costs nothing until an entry is written.
TexturePool::TexturePool(Memory& memory)
    : buffer_(memory.host_buffer(sm::kTexturePoolEntries * sizeof(sm::TextureHeader))) {}

sm::TextureHeader& TexturePool::entry(u64 handle) const { return pointer_to<sm::TextureHeader>(address())[handle]; }

u64 TexturePool::add(const sm::TextureHeader& header) {
  if (free_.empty()) {
    require(next_unused_ < sm::kTexturePoolEntries, cudaErrorMemoryAllocation);
    free_.push_back(next_unused_++);
  }
  const u64 handle = free_.back();
  free_.pop_back();
  entry(handle) = header;
  return handle;
}

// The entry stays as it is until it is reused, as kernels that are still queued may read it.
void TexturePool::remove(u64 handle) {
  require(handle != 0 && handle < next_unused_ && std::ranges::find(free_, handle) == free_.end());
  free_.insert(free_.begin(), handle);
}

}  // namespace wg::driver
