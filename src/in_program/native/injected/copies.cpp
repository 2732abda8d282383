#include "in_program/native/injected/copies.h"

namespace wg::native {
namespace {

Slice line(u64 to, u64 from, u64 bytes) { return {{.to = to, .bytes = bytes}, from}; }

u64 start_of(CUmemorytype type, const void* host, CUdeviceptr device) {
  return type == CU_MEMORYTYPE_ARRAY ? 0 : type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
}

// The rows are those before the slice, in the destination and in the source.
template <class Box>
void add_slice(const Box& box, u64 to_rows, u64 from_rows, std::vector<Slice>& slices) {
  const u64 to = start_of(box.dstMemoryType, box.dstHost, box.dstDevice);
  const u64 from = start_of(box.srcMemoryType, box.srcHost, box.srcDevice);
  if (to == 0) return;
  slices.push_back(
      {{to + (to_rows + box.dstY) * box.dstPitch + box.dstXInBytes, box.dstPitch, box.WidthInBytes, box.Height},
       from == 0 ? 0 : from + (from_rows + box.srcY) * box.srcPitch + box.srcXInBytes,
       box.srcPitch});
}

template <class Box>
void add_slices(const Box& box, std::vector<Slice>& slices) {
  for (u64 z = 0; z < box.Depth; ++z)
    add_slice(box, (box.dstZ + z) * box.dstHeight, (box.srcZ + z) * box.srcHeight, slices);
}

}  // namespace

// The asynchronous and per-thread forms of a call have their first parameters in common with it.
std::optional<std::vector<Slice>> slices_of(std::string_view name, const CUpti_CallbackData& call) {
  std::string_view form = name.substr(std::string_view("cuMemcpy").size());
  form = form.substr(0, std::min(form.find("Async"), form.find('_')));
  std::vector<Slice> slices;
  if (form.empty() || form == "HtoD" || form == "DtoH" || form == "DtoD") {
    const auto& given = parameters_of<cuMemcpy_params>(call);
    slices.push_back(line(given.dst, given.src, given.ByteCount));
  } else if (form == "AtoH" || form == "AtoD") {
    const auto& given = parameters_of<cuMemcpyAtoD_v2_params>(call);
    slices.push_back(line(given.dstDevice, 0, given.ByteCount));
  } else if (form == "Peer") {
    const auto& given = parameters_of<cuMemcpyPeer_params>(call);
    slices.push_back(line(given.dstDevice, given.srcDevice, given.ByteCount));
  } else if (form == "2D" || form == "2DUnaligned") {
    add_slice(*parameters_of<cuMemcpy2D_v2_params>(call).pCopy, 0, 0, slices);
  } else if (form == "3D") {
    add_slices(*parameters_of<cuMemcpy3D_v2_params>(call).pCopy, slices);
  } else if (form == "3DPeer") {
    add_slices(*parameters_of<cuMemcpy3DPeer_params>(call).pCopy, slices);
  } else if (form == "Batch") {
    const auto& given = parameters_of<cuMemcpyBatchAsync_v2_params>(call);
    for (size_t index = 0; index < given.count; ++index)
      slices.push_back(line(given.dsts[index], given.srcs[index], given.sizes[index]));
  } else if (!form.ends_with("toA")) {
    return std::nullopt;
  }
  std::erase_if(slices, [](const Slice& slice) { return slice.to.bytes == 0 || slice.to.count == 0; });
  return slices;
}

}  // namespace wg::native
