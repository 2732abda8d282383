// Copies and fills between addresses and symbols.
#include "in_program/api/array_formats.h"
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"

namespace wg::api {
namespace {

using driver::Side;

constexpr Direction kUpload{Side::kDevice, Side::kHost}, kDownload{Side::kHost, Side::kDevice},
    kOnDevice{Side::kDevice, Side::kDevice};

void copy_bytes(u64 to, u64 from, size_t bytes, Direction direction, Order order) {
  submit(copy_of({to}, {from}, {bytes}, direction), order);
}

// A copy of nothing succeeds, whatever its other arguments are.
void copy_bytes(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, Order order) {
  copy_bytes(address_of(to), address_of(from), bytes, bytes == 0 ? Direction{} : Direction::of(kind), order);
}

// A single row needs no pitch.
void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
               cudaMemcpyKind kind, Order order) {
  if (width == 0 || height == 0) return submit(driver::Copy{}, order);
  for (const size_t pitch : {to_pitch, from_pitch}) {
    require(height == 1 || width <= pitch, cudaErrorInvalidPitchValue);
    require(pitch == 0 || width <= pitch);
  }
  submit(copy_of(region_at(to, to_pitch), region_at(from, from_pitch), {width, height}, Direction::of(kind)), order);
}

void copy_plane(const CUDA_MEMCPY2D& given, Order order) {
  submit(copy_of({given.srcXInBytes,
                  given.srcY,
                  0,
                  0,
                  given.srcMemoryType,
                  given.srcHost,
                  given.srcDevice,
                  given.srcArray,
                  nullptr,
                  given.srcPitch,
                  0,
                  given.dstXInBytes,
                  given.dstY,
                  0,
                  0,
                  given.dstMemoryType,
                  given.dstHost,
                  given.dstDevice,
                  given.dstArray,
                  nullptr,
                  given.dstPitch,
                  0,
                  given.WidthInBytes,
                  given.Height,
                  1}),
         order);
}

// A copy engine reaches another device with or without peer access. The blocking form is ordered with both devices.
void copy_between(const driver::Copy& copy, driver::Context& to, driver::Context& from, Order order) {
  const std::shared_ptr<driver::Stream> stream = simulator().stream(order.stream);
  std::vector<driver::Stream*> others;
  for (driver::Context* end : {&to, &from}) {
    if (order.blocking && end != &stream->context()) others.push_back(&end->legacy_stream());
  }
  for (driver::Stream* other : others) stream->wait_for(other->record());
  submit(copy, order);
  for (driver::Stream* other : others) other->wait_for(stream->record());
}

void copy_between(const driver::Copy& copy, int to, int from, Order order) {
  if (copy.extent.empty()) return submit(copy, order);
  copy_between(copy, simulator().context_on(simulator().device(to)), simulator().context_on(simulator().device(from)),
               order);
}

void copy_between(const driver::Copy& copy, CUcontext to, CUcontext from, Order order) {
  copy_between(copy, simulator().context_at(to), simulator().context_at(from), order);
}

void copy_box_between(const cudaMemcpy3DPeerParms& given, Order order) {
  copy_between(copy_of({given.srcArray, given.srcPos, given.srcPtr, given.dstArray, given.dstPos, given.dstPtr,
                        given.extent, cudaMemcpyDefault}),
               given.dstDevice, given.srcDevice, order);
}

// The contexts stand where the other form has reserved fields.
void copy_box_between(const CUDA_MEMCPY3D_PEER& given, Order order) {
  copy_between(copy_of(std::bit_cast<CUDA_MEMCPY3D>(given)), given.dstContext, given.srcContext, order);
}

// A batch takes no legacy stream, and is checked whole before any of it is queued.
void submit_batch(const std::vector<driver::Copy>& copies, cudaStream_t stream) {
  require(!copies.empty() && uncaptured_stream(stream)->kind() != driver::Stream::Kind::kLegacy);
  for (const driver::Copy& copy : copies) submit(copy, {stream});
}

void fill_box(const cudaPitchedPtr& to, int value, const cudaExtent& extent, Order order) {
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return submit(driver::Fill{}, order);
  require(extent.height <= to.ysize);
  submit(fill_of({address_of(to.ptr), to.pitch, to.pitch * to.ysize}, {extent.width, extent.height, extent.depth},
                 static_cast<u8>(value), 1),
         order);
}

template <class Element>
void fill_elements(CUdeviceptr to, size_t pitch, Element value, size_t count, size_t rows, Order order) {
  require(count <= low_mask(48));
  submit(fill_of({to, pitch}, {count * sizeof value, rows}, value, sizeof value), order);
}

}  // namespace

WG_RUNTIME(cudaMemcpy, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  copy_bytes(to, from, bytes, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyAsync, void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_bytes(to, from, bytes, kind, {stream});
}
WG_RUNTIME(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
           cudaMemcpyKind kind) {
  copy_rows(to, to_pitch, from, from_pitch, width, height, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_rows(to, to_pitch, from, from_pitch, width, height, kind, {stream});
}
WG_RUNTIME(cudaMemcpy3D, const cudaMemcpy3DParms* box) { submit(copy_of(out(box)), kBlocking); }
WG_RUNTIME(cudaMemcpy3DAsync, const cudaMemcpy3DParms* box, cudaStream_t stream) {
  submit(copy_of(out(box)), {stream});
}

WG_RUNTIME(cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device, size_t bytes) {
  copy_between(copy_of(region_at(to), region_at(from), {bytes}, kOnDevice), to_device, from_device, kBlocking);
}
WG_RUNTIME(cudaMemcpyPeerAsync, void* to, int to_device, const void* from, int from_device, size_t bytes,
           cudaStream_t stream) {
  copy_between(copy_of(region_at(to), region_at(from), {bytes}, kOnDevice), to_device, from_device, {stream});
}
WG_RUNTIME(cudaMemcpy3DPeer, const cudaMemcpy3DPeerParms* box) { copy_box_between(out(box), kBlocking); }
WG_RUNTIME(cudaMemcpy3DPeerAsync, const cudaMemcpy3DPeerParms* box, cudaStream_t stream) {
  copy_box_between(out(box), {stream});
}

// Reading a source in the stream's order satisfies each of the orders that an attribute can ask for.
WG_BOTH(cudaMemcpyBatchAsync, cuMemcpyBatchAsync, void* const* to, const void* const* from, const size_t* sizes,
        size_t count, cudaMemcpyAttributes* attributes, size_t* firsts, size_t attribute_count, cudaStream_t stream) {
  require(to != nullptr && from != nullptr && attribute_count != 0 && attribute_count <= count && out(firsts) == 0);
  for (const cudaMemcpyAttributes& given : listed(attributes, attribute_count)) {
    require(given.srcAccessOrder >= cudaMemcpySrcAccessOrderStream &&
            given.srcAccessOrder <= cudaMemcpySrcAccessOrderAny);
    require(given.flags <= cudaMemcpyFlagPreferOverlapWithCompute);
  }
  for (size_t i = 1; i < attribute_count; ++i) require(firsts[i - 1] < firsts[i] && firsts[i] < count);
  std::vector<driver::Copy> copies;
  for (const size_t bytes : listed(sizes, count)) {
    require(bytes != 0);
    copies.push_back(copy_of(region_at(to[copies.size()]), region_at(from[copies.size()]), {bytes}, {}));
  }
  submit_batch(copies, stream);
}
// With an array at either end, lengths count its texels.
WG_BOTH(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync, size_t count, cudaMemcpy3DBatchOp* operations,
        unsigned long long flags, cudaStream_t stream) {
  require(flags == 0);
  std::vector<driver::Copy> copies;
  for (const cudaMemcpy3DBatchOp& given : listed(operations, count)) {
    const cudaMemcpy3DOperand& either = given.src.type == cudaMemcpyOperandTypeArray ? given.src : given.dst;
    const u64 unit =
        either.type == cudaMemcpyOperandTypeArray ? array_at(either.op.array.array).texels.texel_bytes() : 1;
    const driver::Extent box{given.extent.width * unit, given.extent.height, given.extent.depth};
    const auto region = [&](const cudaMemcpy3DOperand& end) -> driver::Region {
      if (const cudaOffset3D& at = end.op.array.offset; end.type == cudaMemcpyOperandTypeArray)
        return array_at(end.op.array.array).region({at.x * unit, at.y, at.z}, box);
      require(end.type == cudaMemcpyOperandTypePointer);
      const u64 pitch = std::max(end.op.ptr.rowLength * unit, box.width);
      return {address_of(end.op.ptr.ptr), pitch, pitch * std::max(end.op.ptr.layerHeight, box.height)};
    };
    copies.push_back(copy_of(region(given.dst), region(given.src), box, {}));
  }
  submit_batch(copies, stream);
}

WG_RUNTIME(cudaMemset, void* to, int value, size_t bytes) {
  fill_box({to, 0, bytes, 1}, value, {bytes, 1, 1}, kBlocking);
}
WG_RUNTIME(cudaMemsetAsync, void* to, int value, size_t bytes, cudaStream_t stream) {
  fill_box({to, 0, bytes, 1}, value, {bytes, 1, 1}, {stream});
}
WG_RUNTIME(cudaMemset2D, void* to, size_t pitch, int value, size_t width, size_t height) {
  fill_box({to, pitch, width, height}, value, {width, height, 1}, kBlocking);
}
WG_RUNTIME(cudaMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  fill_box({to, pitch, width, height}, value, {width, height, 1}, {stream});
}
WG_RUNTIME(cudaMemset3D, cudaPitchedPtr to, int value, cudaExtent extent) { fill_box(to, value, extent, kBlocking); }
WG_RUNTIME(cudaMemset3DAsync, cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  fill_box(to, value, extent, {stream});
}

WG_RUNTIME(cudaGetSymbolAddress, void** pointer, const void* symbol) {
  out(pointer) = pointer_to(variable_at(symbol).address);
}
WG_RUNTIME(cudaGetSymbolSize, size_t* size, const void* symbol) { out(size) = variable_at(symbol).size; }
WG_RUNTIME(cudaMemcpyToSymbol, const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  submit(copy_of(symbol, true, from, bytes, offset, kind), kBlocking);
}
WG_RUNTIME(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, size_t bytes, size_t offset,
           cudaMemcpyKind kind, cudaStream_t stream) {
  submit(copy_of(symbol, true, from, bytes, offset, kind), {stream});
}
WG_RUNTIME(cudaMemcpyFromSymbol, void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  submit(copy_of(symbol, false, to, bytes, offset, kind), kBlocking);
}
WG_RUNTIME(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
           cudaStream_t stream) {
  submit(copy_of(symbol, false, to, bytes, offset, kind), {stream});
}

WG_DRIVER(cuMemcpy, CUdeviceptr to, CUdeviceptr from, size_t bytes) { copy_bytes(to, from, bytes, {}, kBlocking); }
WG_DRIVER(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy_bytes(to, from, bytes, {}, {stream});
}
WG_DRIVER(cuMemcpyHtoD, CUdeviceptr to, const void* from, size_t bytes) {
  copy_bytes(to, address_of(from), bytes, kUpload, kBlocking);
}
WG_DRIVER(cuMemcpyHtoDAsync, CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  copy_bytes(to, address_of(from), bytes, kUpload, {stream});
}
WG_DRIVER(cuMemcpyDtoH, void* to, CUdeviceptr from, size_t bytes) {
  copy_bytes(address_of(to), from, bytes, kDownload, kBlocking);
}
WG_DRIVER(cuMemcpyDtoHAsync, void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy_bytes(address_of(to), from, bytes, kDownload, {stream});
}
WG_DRIVER(cuMemcpyDtoD, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  copy_bytes(to, from, bytes, kOnDevice, kBlocking);
}
WG_DRIVER(cuMemcpyDtoDAsync, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy_bytes(to, from, bytes, kOnDevice, {stream});
}
WG_DRIVER(cuMemcpy2D, const CUDA_MEMCPY2D* plane) { copy_plane(out(plane), kBlocking); }
WG_DRIVER(cuMemcpy2DUnaligned, const CUDA_MEMCPY2D* plane) { copy_plane(out(plane), kBlocking); }
WG_DRIVER(cuMemcpy2DAsync, const CUDA_MEMCPY2D* plane, CUstream stream) { copy_plane(out(plane), {stream}); }
WG_DRIVER(cuMemcpy3D, const CUDA_MEMCPY3D* box) { submit(copy_of(out(box)), kBlocking); }
WG_DRIVER(cuMemcpy3DAsync, const CUDA_MEMCPY3D* box, CUstream stream) { submit(copy_of(out(box)), {stream}); }
WG_DRIVER(cuMemcpyPeer, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes) {
  copy_between(copy_of({to}, {from}, {bytes}, kOnDevice), to_context, from_context, kBlocking);
}
WG_DRIVER(cuMemcpyPeerAsync, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
          size_t bytes, CUstream stream) {
  copy_between(copy_of({to}, {from}, {bytes}, kOnDevice), to_context, from_context, {stream});
}
WG_DRIVER(cuMemcpy3DPeer, const CUDA_MEMCPY3D_PEER* box) { copy_box_between(out(box), kBlocking); }
WG_DRIVER(cuMemcpy3DPeerAsync, const CUDA_MEMCPY3D_PEER* box, CUstream stream) { copy_box_between(out(box), {stream}); }

// The four fills of one width of element.
#define WG_FILLS(bits)                                                                                        \
  WG_DRIVER(cuMemsetD##bits, CUdeviceptr to, u##bits value, size_t count) {                                   \
    fill_elements(to, 0, value, count, 1, kBlocking);                                                         \
  }                                                                                                           \
  WG_DRIVER(cuMemsetD##bits##Async, CUdeviceptr to, u##bits value, size_t count, CUstream stream) {           \
    fill_elements(to, 0, value, count, 1, {stream});                                                          \
  }                                                                                                           \
  WG_DRIVER(cuMemsetD2D##bits, CUdeviceptr to, size_t pitch, u##bits value, size_t count, size_t rows) {      \
    fill_elements(to, pitch, value, count, rows, kBlocking);                                                  \
  }                                                                                                           \
  WG_DRIVER(cuMemsetD2D##bits##Async, CUdeviceptr to, size_t pitch, u##bits value, size_t count, size_t rows, \
            CUstream stream) {                                                                                \
    fill_elements(to, pitch, value, count, rows, {stream});                                                   \
  }
WG_FILLS(8)
WG_FILLS(16)
WG_FILLS(32)

}  // namespace wg::api
