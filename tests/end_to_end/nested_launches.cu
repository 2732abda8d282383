// Mistakes with dynamic parallelism: nested_launches SCENARIO [fixed]. Each has a twin that is correct.
#include <cstring>

#include "case.h"

__global__ void put(int* to, int value) { to[threadIdx.x] = value; }
__global__ void put_below(int* to, int value) { put<<<1, 64>>>(to, value); }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x] + 1; }
__global__ void copy_below(int* to, const int* from) { copy<<<1, 64>>>(to, from); }

__global__ void no_barrier(int* data, bool fixed) {
  data[threadIdx.x] = 1;
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) copy_below<<<1, 1>>>(data + 64, data);
}

__global__ void other_block(int* data, bool fixed) {
  if (blockIdx.x == 0) data[threadIdx.x] = 1;
  __syncthreads();
  if (blockIdx.x == 1 && threadIdx.x == 0) copy<<<1, 64, 0, fixed ? cudaStreamTailLaunch : nullptr>>>(data + 64, data);
}

__global__ void early_read(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x != 0) return;
  put<<<1, 64>>>(data, 1);
  if (fixed) {
    copy<<<1, 1, 0, cudaStreamTailLaunch>>>(data + 64, data);
  } else {
    data[64] = data[0] + 1;
  }
}

__global__ void siblings(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x != 0) return;
  cudaStream_t first, second;
  cudaEvent_t done;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  put_below<<<1, 1, 0, first>>>(data, 1);
  cudaEventRecord(done, first);
  if (fixed) cudaStreamWaitEvent(second, done, 0);
  copy<<<1, 64, 0, second>>>(data + 64, data);
}

__global__ void two_blocks(int* data, bool fixed) {
  if (threadIdx.x == 0) put<<<1, 64>>>(data + (fixed ? 64 * blockIdx.x : 0), blockIdx.x);
}

__global__ void loose_fill(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x != 0) return;
  cudaMemsetAsync(data, 0, 256, fixed ? nullptr : cudaStreamFireAndForget);
  copy<<<1, 64>>>(data + 64, data);
}

__global__ void overrun(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x == 0) put<<<1, fixed ? 128 : 129>>>(data, 1);
}

__global__ void refused(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x == 0) put<<<1, fixed ? 128 : 2048>>>(data, 1);
}

__global__ void ignore(int*) {}
__global__ void shared_argument(int* data, bool fixed) {
  __shared__ int tile[64];
  int* volatile chosen = fixed ? data : tile;
  if (blockIdx.x + threadIdx.x == 0) ignore<<<1, 1>>>(chosen);
}

__global__ void use_and_free(int* block) {
  block[0] += 1;
  free(block);
}

__global__ void freed_early(int* data, bool fixed) {
  if (blockIdx.x + threadIdx.x != 0) return;
  int* block;
  cudaMalloc(&block, 256);
  block[0] = 1;
  if (fixed) {
    use_and_free<<<1, 1>>>(block);
  } else {
    put<<<1, 1, 0, cudaStreamTailLaunch>>>(block, 2);
    cudaFree(block);
  }
}

__global__ void spin(volatile int* flag) {
  while (*flag == 0) {
  }
}
__global__ void endless(int* data, bool) {
  if (blockIdx.x + threadIdx.x == 0) spin<<<1, 1>>>(data);
}

__global__ void count(int* total) { atomicAdd(total, 1); }
// It launches more than can be pending, as a lone thread may on the card.
__global__ void many(int* data, bool) {
  if (blockIdx.x + threadIdx.x != 0) return;
  for (int i = 0; i < 20000; ++i) count<<<1, 1>>>(data);
}

int main(int count, char** words) {
  const bool fixed = count > 2;
  const auto is = [&](const char* name) { return count > 1 && std::strcmp(words[1], name) == 0; };
  Buffer<int> data(128);
  data.zero();
  const std::pair<const char*, void (*)(int*, bool)> scenarios[] = {{"other-block", other_block},
                                                                    {"early-read", early_read},
                                                                    {"siblings", siblings},
                                                                    {"two-blocks", two_blocks},
                                                                    {"loose-fill", loose_fill},
                                                                    {"overrun", overrun},
                                                                    {"refused", refused},
                                                                    {"freed-early", freed_early},
                                                                    {"endless", endless},
                                                                    {"many", many},
                                                                    {"shared-argument", shared_argument}};
  for (const auto& [name, kernel] : scenarios) {
    if (is(name)) kernel<<<2, 64>>>(data, fixed);
  }
  if (is("no-barrier")) no_barrier<<<1, 64>>>(data, fixed);
  if (is("host-stream")) {
    cudaStream_t other;
    CHECK(cudaStreamCreateWithFlags(&other, fixed ? cudaStreamDefault : cudaStreamNonBlocking));
    CHECK(cudaDeviceSynchronize());
    put_below<<<1, 1>>>(data, 1);
    copy<<<1, 64, 0, other>>>(data + 64, data);
  }
  if (is("again")) {
    for (int i = 0; i < 6; ++i) {
      data.zero();
      no_barrier<<<1, 64>>>(data, true);
    }
  }
  CHECK(cudaDeviceSynchronize());
  const std::vector<int> values = data.read();
  std::printf("%d %d\n", values[0], values[64]);
}
