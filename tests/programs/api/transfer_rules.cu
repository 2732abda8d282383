// flags: -lcuda
// Which copies and fills are refused: kinds of memory against directions, pitches, boxes, symbols and batches.
#include "apart.h"

constexpr size_t kBytes = 4096;
__device__ int variable[16];
__constant__ int constants[16];

struct Memory {
  char *device = nullptr, *pinned = nullptr, *managed = nullptr, *plain = new char[2 * kBytes]();
  cudaStream_t stream{};

  Memory() {
    MUST(cudaMalloc(&device, 2 * kBytes));
    MUST(cudaMallocHost(&pinned, 2 * kBytes));
    MUST(cudaMallocManaged(&managed, 2 * kBytes));
    MUST(cudaStreamCreate(&stream));
  }
};

CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// A row for each destination and a column for each source: device, pinned, managed, plain.
template <class Copy>
void table(const char* title, Copy copy) {
  apart(title, [&] {
    const Memory m;
    for (char* to : {m.device, m.pinned, m.managed, m.plain}) {
      for (char* from : {m.device, m.pinned, m.managed, m.plain}) std::printf(" %d", int(copy(to, from + kBytes)));
      std::printf(" then %d\n", cudaDeviceSynchronize());
    }
  });
}

void directions() {
  for (int kind = 0; kind <= cudaMemcpyDefault; ++kind) {
    std::printf("kind %d\n", kind);
    table("cudaMemcpy", [&](char* to, char* from) { return cudaMemcpy(to, from, 64, cudaMemcpyKind(kind)); });
    table("cudaMemcpy2DAsync",
          [&](char* to, char* from) { return cudaMemcpy2DAsync(to, 32, from, 32, 16, 2, cudaMemcpyKind(kind)); });
  }
  table("cuMemcpyHtoD", [](char* to, char* from) { return cuMemcpyHtoD(address(to), from, 64); });
  table("cuMemcpyDtoH", [](char* to, char* from) { return cuMemcpyDtoH(to, address(from), 64); });
  table("cuMemcpyDtoD", [](char* to, char* from) { return cuMemcpyDtoD(address(to), address(from), 64); });
  table("cudaMemcpyPeer", [](char* to, char* from) { return cudaMemcpyPeer(to, 0, from, 0, 64); });
}

void lines_and_planes() {
  const Memory m;
  const auto any = cudaMemcpyDefault;
  SHOW(cudaMemcpy(nullptr, nullptr, 0, any));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyKind(9)));
  SHOW(cudaMemcpy(m.device, m.device + 8, 64, any));
  SHOW(cudaMemcpy(m.device, m.pinned + kBytes + 1, kBytes, any));
  SHOW(cudaMemcpy(m.device, m.managed + kBytes + 1, kBytes, any));
  SHOW(cudaMemcpy(m.device, m.device, ~size_t{0}, any));
  SHOW(cudaMemcpy2D(m.device, 0, m.pinned, 0, 16, 1, any));
  SHOW(cudaMemcpy2D(m.device, 8, m.pinned, 16, 16, 1, any));
  SHOW(cudaMemcpy2D(m.device, 16, m.pinned, 0, 16, 2, any));
  SHOW(cudaMemcpy2D(m.device, 8, m.pinned, 8, 16, 0, any));
  SHOW(cudaMemcpy2D(nullptr, 0, nullptr, 0, 0, 4, any));
  SHOW(cudaMemcpy2D(m.device, size_t{1} << 31, m.pinned, 16, 16, 1, any));
  SHOW(cudaMemcpy2D(m.device, size_t{1} << 40, m.pinned, 16, 16, 1, any));
  SHOW(cudaMemcpy2D(m.device, kBytes, m.pinned, 16, 16, 3, any));
  SHOW(cudaMemcpy2D(m.device, 2 * kBytes - 16, m.pinned, 16, 16, 2, any));
  SHOW(cudaMemcpy2D(m.device + 1, 17, m.device + kBytes + 3, 19, 15, 4, any));
  SHOW(cudaMemcpy2D(m.device, 16, m.pinned, 16, 16, 0, cudaMemcpyKind(9)));
  SHOW(cudaMemcpyPeer(m.device, 0, m.device + 64, 9, 16));
  SHOW(cudaMemcpyPeer(m.device, -1, m.device + 64, 0, 0));

  const auto plane = [&](size_t x, size_t pitch, size_t width, size_t height, CUmemorytype type) {
    CUDA_MEMCPY2D given{};
    given.srcMemoryType = type, given.srcDevice = address(m.device), given.srcHost = m.pinned;
    given.srcXInBytes = x, given.srcPitch = pitch;
    given.dstMemoryType = CU_MEMORYTYPE_DEVICE, given.dstDevice = address(m.device + kBytes), given.dstPitch = 512;
    given.WidthInBytes = width, given.Height = height;
    return cuMemcpy2D(&given);
  };
  SHOW(plane(0, 0, 16, 1, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(0, 0, 16, 2, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(0, 8, 16, 1, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(0, 8, 16, 2, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(8, 16, 16, 2, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(8, 16, 16, 1, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(8, 16, 16, 2, CU_MEMORYTYPE_HOST));
  SHOW(plane(8, 0, 16, 1, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(8, 0, 16, 2, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(0, 17, 16, 2, CU_MEMORYTYPE_DEVICE));
  SHOW(plane(0, 16, 16, 2, CUmemorytype(0)));
  SHOW(plane(0, 16, 0, 2, CUmemorytype(0)));
  SHOW(plane(0, 16, 16, 2, CU_MEMORYTYPE_ARRAY));
  SHOW(cuMemcpy2D(nullptr));
}

void boxes() {
  const Memory m;
  const auto box = [&](cudaPos at, size_t pitch, size_t rows, cudaExtent extent) {
    cudaMemcpy3DParms given{};
    given.srcPtr = {m.pinned, pitch, pitch, rows}, given.srcPos = at;
    given.dstPtr = {m.device, 64, 64, 8}, given.extent = extent, given.kind = cudaMemcpyDefault;
    return cudaMemcpy3D(&given);
  };
  SHOW(box({0, 0, 0}, 32, 4, {32, 4, 2}));
  SHOW(box({8, 0, 0}, 32, 4, {32, 4, 2}));
  SHOW(box({8, 0, 0}, 32, 4, {32, 1, 1}));
  SHOW(box({0, 1, 0}, 32, 4, {32, 4, 2}));
  SHOW(box({0, 1, 0}, 32, 4, {32, 4, 1}));
  SHOW(box({0, 0, 0}, 32, 4, {32, 5, 1}));
  SHOW(box({0, 0, 0}, 32, 1, {32, 5, 1}));
  SHOW(box({8, 0, 0}, 0, 0, {32, 1, 1}));
  SHOW(box({0, 0, 0}, 32, 0, {32, 4, 1}));
  SHOW(box({0, 0, 1}, 32, 0, {32, 4, 1}));
  SHOW(box({0, 0, 0}, 32, 0, {32, 4, 2}));
  SHOW(box({0, 0, 0}, 0, 0, {32, 1, 1}));
  SHOW(box({0, 0, 0}, 16, 4, {32, 1, 1}));
  SHOW(box({0, 0, 0}, 16, 4, {32, 4, 0}));
  SHOW(box({0, 0, 99}, 32, 4, {32, 4, 1}));
  const cudaMemcpy3DParms zeros{};
  SHOW(cudaMemcpy3D(&zeros));
  SHOW(cudaMemcpy3D(nullptr));
}

void fills() {
  const Memory m;
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset(m.pinned, 0, 16));
  SHOW(cudaMemset(m.managed, 0, 16));
  SHOW(cudaMemset(m.pinned + 1, 0, 2 * kBytes));
  SHOW(cudaMemset2D(m.device, 0, 0, 16, 1));
  SHOW(cudaMemset2D(m.device, 8, 0, 16, 1));
  SHOW(cudaMemset2D(m.device, 8, 0, 16, 0));
  SHOW(cudaMemset2D(m.device, 17, 0, 16, 2));
  SHOW(cudaMemset2D(m.device, kBytes, 0, 16, 3));
  SHOW(cudaMemset2D(m.device, 2 * kBytes - 16, 0, 16, 2));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {32, 5, 1}));
  SHOW(cudaMemset3D({m.device, 32, 32, 0}, 0, {32, 5, 1}));
  SHOW(cudaMemset3D({m.device, 32, 32, 0}, 0, {32, 1, 1}));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {32, 5, 2}));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {33, 1, 1}));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {33, 1, 2}));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {33, 2, 2}));
  SHOW(cudaMemset3D({m.device, 32, 8, 4}, 0, {16, 2, 2}));
  SHOW(cudaMemset3D({m.device, 32, 32, 4}, 0, {32, 4, 65}));
  SHOW(cudaMemset3D({nullptr, 32, 32, 4}, 0, {0, 5, 2}));
  SHOW(cuMemsetD16(address(m.device + 1), 0, 4));
  SHOW(cuMemsetD32(address(m.device + 2), 0, 4));
  SHOW(cuMemsetD32(address(m.device + 2), 0, 0));
  SHOW(cuMemsetD2D32(address(m.device), 18, 0, 4, 2));
  SHOW(cuMemsetD2D32(address(m.device), 18, 0, 4, 1));
  SHOW(cuMemsetD2D16(address(m.device), 6, 0, 4, 2));
  SHOW(cudaDeviceSynchronize());
}

void symbols() {
  const Memory m;
  size_t size = 0;
  SHOW(cudaMemcpyToSymbol(variable, m.plain, 0, 999));
  SHOW(cudaMemcpyToSymbol(variable, m.plain, 4, ~size_t{0}));
  SHOW(cudaMemcpyToSymbol(variable, nullptr, 4));
  SHOW(cudaMemcpyToSymbol(variable, m.device, 4));
  SHOW(cudaMemcpyToSymbol(constants, m.plain, 4, 0, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpyToSymbol(constants, m.plain, 4, 0, cudaMemcpyHostToHost));
  SHOW(cudaMemcpyToSymbol(constants, m.plain, 99, 0, cudaMemcpyHostToHost));
  SHOW(cudaMemcpyToSymbol((const void*)m.device, m.plain, 4));
  SHOW(cudaMemcpyToSymbol((const void*)nullptr, m.plain, 4));
  SHOW(cudaMemcpyFromSymbol(m.device, variable, 4));
  SHOW(cudaMemcpyFromSymbol(m.plain, variable, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaGetSymbolSize(&size, (const void*)nullptr));
  SHOW(cudaGetSymbolSize(&size, (const void*)(variable + 1)));
}

void batches() {
  const Memory m;
  void *to[] = {m.device, m.device + 64}, *from[] = {m.pinned, m.plain};
  const auto batch = [&](size_t bytes, size_t count, int order, unsigned flags, size_t second, cudaStream_t stream) {
    size_t sizes[] = {16, bytes}, firsts[] = {0, second};
    cudaMemcpyAttributes attributes[2] = {};
    for (auto& each : attributes) each.srcAccessOrder = cudaMemcpySrcAccessOrder(order), each.flags = flags;
    return cudaMemcpyBatchAsync(to, from, sizes, count, attributes, firsts, 2, stream);
  };
  SHOW(batch(16, 2, 1, 0, 1, m.stream));
  SHOW(batch(0, 2, 1, 0, 1, m.stream));
  SHOW(batch(16, 0, 1, 0, 1, m.stream));
  SHOW(batch(16, 2, 0, 0, 1, m.stream));
  SHOW(batch(16, 2, 1, 1, 1, m.stream));
  SHOW(batch(16, 2, 1, 64, 1, m.stream));
  SHOW(batch(16, 2, 1, 0, 0, m.stream));
  SHOW(batch(16, 2, 1, 0, 2, m.stream));
  SHOW(batch(16, 2, 1, 0, 1, nullptr));
  cudaStreamSynchronize(m.stream);  // The next copies go to the same bytes.
  SHOW(batch(16, 2, 1, 0, 1, cudaStreamPerThread));
  SHOW(cudaDeviceSynchronize());
}

void advice() {
  const Memory m;
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, absent{cudaMemLocationTypeDevice, 9};
  SHOW(cudaMemPrefetchAsync(m.managed, 0, gpu, 0));
  SHOW(cudaMemPrefetchAsync(m.managed, 16, absent, 0));
  SHOW(cudaMemPrefetchAsync(m.managed, 16, cudaMemLocation{}, 0));
  SHOW(cudaMemPrefetchAsync(m.managed, 3 * kBytes, gpu, 0));
  SHOW(cudaMemPrefetchAsync(m.device, 16, gpu, 0));
  SHOW(cudaMemPrefetchAsync(m.pinned, 16, gpu, 0));
  SHOW(cudaMemAdvise(m.managed, 0, cudaMemAdviseSetReadMostly, gpu));
  SHOW(cudaMemAdvise(m.managed, 16, cudaMemAdviseSetReadMostly, absent));
  SHOW(cudaMemAdvise(m.managed, 16, cudaMemAdviseSetReadMostly, cudaMemLocation{}));
  SHOW(cudaMemAdvise(m.managed, 16, cudaMemAdviseSetAccessedBy, absent));
  SHOW(cudaMemAdvise(m.managed, 16, cudaMemAdviseUnsetPreferredLocation, absent));
  SHOW(cudaMemAdvise(m.device, 16, cudaMemAdviseSetReadMostly, gpu));
  SHOW(cudaStreamAttachMemAsync(m.stream, m.managed, 0, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(m.stream, m.managed, 16, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(m.stream, m.managed, 2 * kBytes, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(m.stream, m.managed + 16, 0, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(nullptr, m.managed, 0, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(nullptr, m.managed, 0, cudaMemAttachGlobal));
  SHOW(cudaStreamAttachMemAsync(m.stream, m.device, 0, cudaMemAttachGlobal));
  SHOW(cudaDeviceSynchronize());
}

int main() {
  directions();
  apart("lines and planes", lines_and_planes);
  apart("boxes", boxes);
  apart("fills", fills);
  apart("symbols", symbols);
  apart("batches", batches);
  apart("advice", advice);
}
