// A client of CUPTI's activity API: cupti BUFFER_BYTES [KIND]. It prints each kernel's times, and what events say.
#include <cupti.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void scale(float* data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
__global__ void shift(float* data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

size_t buffer_bytes;

void lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(malloc(*size = buffer_bytes));
  *most_records = 0;
}

// With the layout of CUPTI 12.
void take(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
    printf("kernel %s %lu %lu %u\n", kernel.name, kernel.start, kernel.end, kernel.correlationId);
  }
  free(buffer);
}

int main(int argc, char** argv) {
  buffer_bytes = atoi(argv[1]);
  float *data, milliseconds;
  cudaMalloc(&data, 1 << 20);
  cudaMemset(data, 0, 1 << 20);
  cudaStream_t first, second;
  cudaEvent_t start, end;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&start), cudaEventCreate(&end);
  scale<<<1024, 256>>>(data);

  cuptiActivityRegisterCallbacks(lend, take);
  cuptiActivityEnable(argc > 2 ? CUpti_ActivityKind(atoi(argv[2])) : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cudaEventRecord(start, first);
  for (int i = 0; i < 8; ++i) scale<<<1024, 256, 0, first>>>(data);
  cudaEventRecord(end, first);
  std::thread([&] {
    cudaStreamWaitEvent(second, end);
    shift<<<1024, 256, 0, second>>>(data);
  }).join();
  cudaDeviceSynchronize();
  uint64_t now;
  cuptiGetTimestamp(&now);
  cuptiActivityFlushAll(0);

  size_t dropped;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  cudaEventElapsedTime(&milliseconds, start, end);
  printf("%lu %zu %.0f\n", now, dropped, milliseconds * 1e6);
  cudaFree(data);
}
