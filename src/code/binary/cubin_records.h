// What a cubin says about itself, read in place: its EIATTR records and notes. Every reader throws BadInput.
#pragma once

#include <vector>

#include "code/binary/elf.h"

namespace wg::binary {

struct Record {
  u8 attribute;
  u16 value;
  ByteReader payload;

  Dim3 extents() const { return {payload.at<u32>(0), payload.at<u32>(4), payload.at<u32>(8)}; }
};

std::vector<Record> read_records(Bytes section);

bool is_kernel(const Symbol& symbol);
// The architecture of the PTX that it was compiled from.
u32 virtual_sm_of(const Elf& cubin);
// As in CUDA_VERSION; 0 if it holds no function to tell.
u32 toolkit_version_of(const Elf& cubin);
// Makes a cubin of a later toolkit say that this one made it.
void limit_toolkit_version(std::string& cubin, u32 version);
// The text sections whose code calls a function that the cubin leaves to the driver, such as malloc.
std::vector<u32> callers_of(const Elf& cubin, u32 symbol);
// The offsets of the stores and loads that the compiler marks as spills and refills.
std::vector<u32> spill_offsets(const Elf& cubin, u32 text_section);

}  // namespace wg::binary
