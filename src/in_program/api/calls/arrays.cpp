// Arrays, and copies to and from them.
#include "in_program/api/array_formats.h"
#include "in_program/api/transfers.h"

namespace wg::api {
namespace {

using driver::Region;
using sm::TexelLayout;

template <class Handle>
Handle add_array(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned levels, unsigned flags) {
  driver::Context& owner = context();
  simulator().check_unsafe_call();
  TexelLayout layout = layout_of(out(format));
  layout.levels = static_cast<u8>(std::min(levels, 32U));
  if (flags >= cudaArrayColorAttachment) throw not_modelled(text("an array with flags {:#x}", flags));
  driver::Array array = driver::Array::allocate(owner, layout, {extent.width, extent.height, extent.depth}, flags);
  return simulator().arrays.add<Handle>(std::make_shared<ArrayObject>(ArrayObject{&owner, std::move(array), *format}));
}

void free_array(const void* handle) {
  driver::Context& current = context();
  simulator().check_unsafe_call();
  current.synchronize();
  if (handle == nullptr && is_runtime_call()) return;
  for (cudaArray_t level : simulator().arrays.get(handle)->levels) simulator().arrays.remove(level);
  simulator().arrays.remove(handle);
}

Region plane_of(const void* array, size_t x, size_t y, size_t width, size_t height) {
  return array_at(array).region({x, y, 0}, {width, height});
}

// The bytes may run on from row to row, as the rows of an array here do.
Region run_of(const void* array, size_t x, size_t y) { return plane_of(array, x, y, 0, 1); }

void copy_array_plane(const Region& to, const Region& from, size_t width, size_t height, cudaMemcpyKind kind,
                      Order order) {
  submit(copy_of(to, from, {width, height}, Direction::of(kind)), order);
}

}  // namespace

WG_PLAIN(cudaChannelFormatDesc, cudaCreateChannelDesc, int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
WG_RUNTIME(cudaMalloc3DArray, cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent,
           unsigned flags) {
  out(array) = add_array<cudaArray_t>(format, extent, 1, flags);
}
WG_RUNTIME(cudaMallocArray, cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height,
           unsigned flags) {
  cudaMalloc3DArray_body(array, format, {width, height, 0}, flags);
}
WG_RUNTIME(cudaMallocMipmappedArray, cudaMipmappedArray_t* handle, const cudaChannelFormatDesc* format,
           cudaExtent extent, unsigned levels, unsigned flags) {
  out(handle) = add_array<cudaMipmappedArray_t>(format, extent, levels, flags);
  ArrayObject& whole = *simulator().arrays.get(*handle);
  for (unsigned index = 0; index < whole.array.texels.levels; ++index) {
    ArrayObject level{whole.context, whole.array, whole.format};
    const TexelLayout& texels = level.array.texels = whole.array.texels.level(index);
    level.array.declared = {texels.width, extent.height == 0 ? 0 : texels.height, extent.depth == 0 ? 0 : texels.depth};
    whole.levels.push_back(simulator().arrays.add<cudaArray_t>(std::make_shared<ArrayObject>(level)));
  }
}
WG_BOTH(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel, cudaArray_t* array, cudaMipmappedArray_const_t whole,
        unsigned level) {
  const std::vector<cudaArray_t>& levels = simulator().arrays.get(whole)->levels;
  require(level < levels.size());
  out(array) = levels[level];
}
WG_BOTH(cudaFreeArray, cuArrayDestroy, cudaArray_t array) { free_array(array); }
WG_BOTH(cudaFreeMipmappedArray, cuMipmappedArrayDestroy, cudaMipmappedArray_t array) { free_array(array); }
WG_RUNTIME(cudaGetChannelDesc, cudaChannelFormatDesc* format, cudaArray_const_t array) {
  out(format) = simulator().arrays.get(array)->format;
}
WG_RUNTIME(cudaArrayGetInfo, cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_t handle) {
  const driver::Array& array = array_at(handle);
  if (format != nullptr) cudaGetChannelDesc_body(format, handle);
  if (extent != nullptr) *extent = {array.declared.width, array.declared.height, array.declared.depth};
  if (flags != nullptr) *flags = array.flags;
}

WG_DRIVER(cuArray3DCreate, CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* given) {
  const cudaChannelFormatDesc format = format_of(out(given).Format, out(given).NumChannels);
  cudaMalloc3DArray_body(reinterpret_cast<cudaArray_t*>(array), &format, {given->Width, given->Height, given->Depth},
                         given->Flags);
}
WG_DRIVER(cuArrayCreate, CUarray* array, const CUDA_ARRAY_DESCRIPTOR* given) {
  const CUDA_ARRAY3D_DESCRIPTOR box{out(given).Width, given->Height, 0, given->Format, given->NumChannels};
  cuArray3DCreate_body(array, &box);
}
WG_DRIVER(cuMipmappedArrayCreate, CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* given, unsigned levels) {
  const cudaChannelFormatDesc format = format_of(out(given).Format, out(given).NumChannels);
  cudaMallocMipmappedArray_body(reinterpret_cast<cudaMipmappedArray_t*>(array), &format,
                                {given->Width, given->Height, given->Depth}, levels, given->Flags);
}
WG_DRIVER(cuArray3DGetDescriptor, CUDA_ARRAY3D_DESCRIPTOR* description, CUarray handle) {
  const auto& [texels, declared, flags, storage] = array_at(handle);
  out(description) = {declared.width, declared.height, declared.depth, type_of(texels), texels.channels, flags};
}
WG_DRIVER(cuArrayGetDescriptor, CUDA_ARRAY_DESCRIPTOR* description, CUarray handle) {
  const driver::Array& array = array_at(handle);
  out(description) = {array.declared.width, array.declared.height, type_of(array.texels), array.texels.channels};
}

WG_RUNTIME(cudaMemcpy2DToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
           size_t height, cudaMemcpyKind kind) {
  copy_array_plane(plane_of(to, x, y, width, height), region_at(from, pitch), width, height, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpy2DToArrayAsync, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_array_plane(plane_of(to, x, y, width, height), region_at(from, pitch), width, height, kind, {stream});
}
WG_RUNTIME(cudaMemcpy2DFromArray, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
           size_t height, cudaMemcpyKind kind) {
  copy_array_plane(region_at(to, pitch), plane_of(from, x, y, width, height), width, height, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpy2DFromArrayAsync, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_array_plane(region_at(to, pitch), plane_of(from, x, y, width, height), width, height, kind, {stream});
}
WG_RUNTIME(cudaMemcpy2DArrayToArray, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
           size_t from_y, size_t width, size_t height, cudaMemcpyKind kind) {
  copy_array_plane(plane_of(to, to_x, to_y, width, height), plane_of(from, from_x, from_y, width, height), width,
                   height, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind) {
  copy_array_plane(run_of(to, x, y), region_at(from), bytes, 1, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyToArrayAsync, cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
           cudaMemcpyKind kind, cudaStream_t stream) {
  copy_array_plane(run_of(to, x, y), region_at(from), bytes, 1, kind, {stream});
}
WG_RUNTIME(cudaMemcpyFromArray, void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
           cudaMemcpyKind kind) {
  copy_array_plane(region_at(to), run_of(from, x, y), bytes, 1, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyFromArrayAsync, void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
           cudaMemcpyKind kind, cudaStream_t stream) {
  copy_array_plane(region_at(to), run_of(from, x, y), bytes, 1, kind, {stream});
}
WG_RUNTIME(cudaMemcpyArrayToArray, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
           size_t from_y, size_t bytes, cudaMemcpyKind kind) {
  copy_array_plane(run_of(to, to_x, to_y), run_of(from, from_x, from_y), bytes, 1, kind, kBlocking);
}

WG_DRIVER(cuMemcpyHtoA, CUarray to, size_t x, const void* from, size_t bytes) {
  copy_array_plane(plane_of(to, x, 0, bytes, 1), region_at(from), bytes, 1, cudaMemcpyHostToDevice, kBlocking);
}
WG_DRIVER(cuMemcpyHtoAAsync, CUarray to, size_t x, const void* from, size_t bytes, CUstream stream) {
  copy_array_plane(plane_of(to, x, 0, bytes, 1), region_at(from), bytes, 1, cudaMemcpyHostToDevice, {stream});
}
WG_DRIVER(cuMemcpyAtoH, void* to, CUarray from, size_t x, size_t bytes) {
  copy_array_plane(region_at(to), plane_of(from, x, 0, bytes, 1), bytes, 1, cudaMemcpyDeviceToHost, kBlocking);
}
WG_DRIVER(cuMemcpyAtoHAsync, void* to, CUarray from, size_t x, size_t bytes, CUstream stream) {
  copy_array_plane(region_at(to), plane_of(from, x, 0, bytes, 1), bytes, 1, cudaMemcpyDeviceToHost, {stream});
}
WG_DRIVER(cuMemcpyDtoA, CUarray to, size_t x, CUdeviceptr from, size_t bytes) {
  copy_array_plane(plane_of(to, x, 0, bytes, 1), {from}, bytes, 1, cudaMemcpyDeviceToDevice, kBlocking);
}
WG_DRIVER(cuMemcpyAtoD, CUdeviceptr to, CUarray from, size_t x, size_t bytes) {
  copy_array_plane({to}, plane_of(from, x, 0, bytes, 1), bytes, 1, cudaMemcpyDeviceToDevice, kBlocking);
}
WG_DRIVER(cuMemcpyAtoA, CUarray to, size_t to_x, CUarray from, size_t from_x, size_t bytes) {
  copy_array_plane(plane_of(to, to_x, 0, bytes, 1), plane_of(from, from_x, 0, bytes, 1), bytes, 1,
                   cudaMemcpyDeviceToDevice, kBlocking);
}

}  // namespace wg::api
