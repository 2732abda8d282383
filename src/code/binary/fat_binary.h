// The container in which nvcc embeds images. NVIDIA publishes no layout; the field names are ours.
#pragma once

#include <vector>

#include "code/binary/elf.h"
#include "code/binary/image.h"

namespace wg::binary {

// What a host program registers: a pointer to one container.
struct FatBinaryWrapper {
  static constexpr u32 kMagic = 0x466243b1;

  u32 magic, version;
  const void* container;
  const void* prelinked;
};

struct FatBinary {
  u64 size = 0;
  std::vector<Image> images;      // Views into the container.
  bool has_unknown_kind = false;  // Some image is neither a cubin, PTX nor LTO IR.
};

bool is_fat_binary(Bytes bytes);
// Reads the container at the start of `bytes`. Throws BadInput.
FatBinary read_fat_binary(Bytes bytes);

}  // namespace wg::binary
