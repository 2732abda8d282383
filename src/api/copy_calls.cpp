// Copies and fills between addresses and symbols.
#include "api/transfers.h"

namespace wg::api {
namespace {

using driver::Side;

void copy_bytes(const void* to, const void* from, size_t bytes, Direction direction, Order order) {
  copy(region_at(to), region_at(from), {bytes}, direction, order);
}

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
               cudaMemcpyKind kind, Order order) {
  require(height == 0 || (width <= to_pitch && width <= from_pitch), cudaErrorInvalidPitchValue);
  copy(region_at(to, to_pitch), region_at(from, from_pitch), {width, height}, Direction::of(kind), order);
}

void fill_box(const cudaPitchedPtr& to, int value, const cudaExtent& extent, Order order) {
  require(extent.depth <= 1 || extent.height <= to.ysize);
  fill({address_of(to.ptr), to.pitch, to.pitch * to.ysize}, {extent.width, extent.height, extent.depth},
       static_cast<u8>(value), 1, order);
}

driver::Variable variable_at(const void* symbol) {
  driver::Context& current = context();
  std::shared_ptr<CodeSymbol> found = simulator().variables.find(symbol);
  for (auto unit = simulator().units.begin(); found == nullptr && unit != simulator().units.end(); ++unit) {
    if (const std::string* name = unit->second->managed_at(symbol))
      found = std::make_shared<CodeSymbol>(CodeSymbol{unit->second, *name});
  }
  require(found != nullptr, cudaErrorInvalidSymbol);
  const std::optional<driver::Variable> variable = found->unit->module_in(current).variable(found->name);
  if (!variable) throw driver::Error(cudaErrorInvalidSymbol);
  return *variable;
}

void copy_symbol(const void* symbol, const void* other, bool to_symbol, size_t bytes, size_t offset,
                 cudaMemcpyKind kind, Order order) {
  if (bytes == 0) return;
  const driver::Variable variable = variable_at(symbol);
  require(offset <= variable.size && bytes <= variable.size - offset);
  const Direction direction = Direction::of(kind);
  require((to_symbol ? direction.to : direction.from) != Side::kHost, cudaErrorInvalidMemcpyDirection);
  const void* inside = pointer_to(variable.address + offset);
  copy_bytes(to_symbol ? inside : other, to_symbol ? other : inside, bytes, direction, order);
}

template <class Element>
void fill_elements(CUdeviceptr to, size_t pitch, Element value, size_t count, size_t rows, Order order) {
  require(count <= low_mask(48));
  fill({to, pitch}, {count * sizeof value, rows}, value, sizeof value, order);
}

constexpr Direction kUpload{Side::kDevice, Side::kHost}, kDownload{Side::kHost, Side::kDevice},
    kOnDevice{Side::kDevice, Side::kDevice};

}  // namespace

WG_RUNTIME(cudaMemcpy, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  copy_bytes(to, from, bytes, Direction::of(kind), kBlocking);
}
WG_RUNTIME(cudaMemcpyAsync, void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_bytes(to, from, bytes, Direction::of(kind), {stream});
}
WG_RUNTIME(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
           cudaMemcpyKind kind) {
  copy_rows(to, to_pitch, from, from_pitch, width, height, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_rows(to, to_pitch, from, from_pitch, width, height, kind, {stream});
}

WG_RUNTIME(cudaMemset, void* to, int value, size_t bytes) {
  fill(region_at(to), {bytes}, static_cast<u8>(value), 1, kBlocking);
}
WG_RUNTIME(cudaMemsetAsync, void* to, int value, size_t bytes, cudaStream_t stream) {
  fill(region_at(to), {bytes}, static_cast<u8>(value), 1, {stream});
}
WG_RUNTIME(cudaMemset2D, void* to, size_t pitch, int value, size_t width, size_t height) {
  fill_box({to, pitch}, value, {width, height, 1}, kBlocking);
}
WG_RUNTIME(cudaMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  fill_box({to, pitch}, value, {width, height, 1}, {stream});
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
  copy_symbol(symbol, from, true, bytes, offset, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, size_t bytes, size_t offset,
           cudaMemcpyKind kind, cudaStream_t stream) {
  copy_symbol(symbol, from, true, bytes, offset, kind, {stream});
}
WG_RUNTIME(cudaMemcpyFromSymbol, void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  copy_symbol(symbol, to, false, bytes, offset, kind, kBlocking);
}
WG_RUNTIME(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
           cudaStream_t stream) {
  copy_symbol(symbol, to, false, bytes, offset, kind, {stream});
}

WG_DRIVER(cuMemcpy, CUdeviceptr to, CUdeviceptr from, size_t bytes) { copy({to}, {from}, {bytes}, {}, kBlocking); }
WG_DRIVER(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy({to}, {from}, {bytes}, {}, {stream});
}
WG_DRIVER(cuMemcpyHtoD, CUdeviceptr to, const void* from, size_t bytes) {
  copy({to}, region_at(from), {bytes}, kUpload, kBlocking);
}
WG_DRIVER(cuMemcpyHtoDAsync, CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  copy({to}, region_at(from), {bytes}, kUpload, {stream});
}
WG_DRIVER(cuMemcpyDtoH, void* to, CUdeviceptr from, size_t bytes) {
  copy(region_at(to), {from}, {bytes}, kDownload, kBlocking);
}
WG_DRIVER(cuMemcpyDtoHAsync, void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy(region_at(to), {from}, {bytes}, kDownload, {stream});
}
WG_DRIVER(cuMemcpyDtoD, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  copy({to}, {from}, {bytes}, kOnDevice, kBlocking);
}
WG_DRIVER(cuMemcpyDtoDAsync, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy({to}, {from}, {bytes}, kOnDevice, {stream});
}

WG_DRIVER(cuMemsetD8, CUdeviceptr to, u8 value, size_t count) { fill_elements(to, 0, value, count, 1, kBlocking); }
WG_DRIVER(cuMemsetD16, CUdeviceptr to, u16 value, size_t count) { fill_elements(to, 0, value, count, 1, kBlocking); }
WG_DRIVER(cuMemsetD32, CUdeviceptr to, u32 value, size_t count) { fill_elements(to, 0, value, count, 1, kBlocking); }
WG_DRIVER(cuMemsetD8Async, CUdeviceptr to, u8 value, size_t count, CUstream stream) {
  fill_elements(to, 0, value, count, 1, {stream});
}
WG_DRIVER(cuMemsetD16Async, CUdeviceptr to, u16 value, size_t count, CUstream stream) {
  fill_elements(to, 0, value, count, 1, {stream});
}
WG_DRIVER(cuMemsetD32Async, CUdeviceptr to, u32 value, size_t count, CUstream stream) {
  fill_elements(to, 0, value, count, 1, {stream});
}

}  // namespace wg::api
