// What texture and surface instructions share.
#pragma once

#include "machine/sm/isa/modes.h"
#include "machine/sm/texture_header.h"

namespace wg::sm {

struct Geometry {
  u8 dimensions = 1;
  bool layered = false, cube = false;

  unsigned arguments() const { return dimensions + (layered ? 1U : 0U); }
};

// Faults unless the handle is that of a texture or surface object.
TextureHeader read_header(const Group& group, u32 handle, size_t place);

// Takes a handle that the warp shares, as the next source. It is in a uniform register, or in a constant bank.
void decode_handle(Decoder& decoder);

}  // namespace wg::sm
