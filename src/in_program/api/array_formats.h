// Arrays, and the formats of their texels as the two APIs spell them.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

// These throw Error. The driver API gives a format as a type and a number of channels.
sm::TexelLayout layout_of(const cudaChannelFormatDesc& format);
cudaChannelFormatDesc format_of(CUarray_format type, unsigned channels);
CUarray_format type_of(const sm::TexelLayout& texels);
const driver::Array& array_at(const void* handle);

}  // namespace wg::api
