// Unpacks an image into the caller's memory, which a reader of thousands of images uses again and again.
#pragma once

#include "code/binary/image.h"

namespace wg::binary {

// 0 for an image that is stored plain. Throws BadInput if the size that the image claims cannot be right.
u64 room_to_unpack(const Image& image);

// The content, in `room` or where it is stored. PTX comes without its final NUL. Throws BadInput.
Bytes unpack_into(const Image& image, char* room);

}  // namespace wg::binary
