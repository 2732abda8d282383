// Programs that wait, fault or hang. The argument names one, and it prints its result and the last CUDA error.
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cassert>
#include <cfenv>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

__global__ void wait_for(volatile int* flag) {
  while (flag[0] == 0) {
  }
  flag[1] = flag[0] + 1;
}

__global__ void raise_flag(volatile int* flag) { *flag = 41; }

__global__ void first_waits_for_last(volatile int* flag) {
  if (blockIdx.x == gridDim.x - 1) *flag = 41;
  while (blockIdx.x == 0 && flag[0] == 0) {
  }
  if (blockIdx.x == 0) flag[1] = flag[0] + 1;
}

__global__ void store(int* where) {
  where[threadIdx.x] = 1;  // THE STORE
}

// The last thread's chain ends in null.
__global__ void link_up(void** links) { links[threadIdx.x] = threadIdx.x == 50 ? nullptr : &links[threadIdx.x + 1]; }
__global__ void follow_links(void** links, int steps) {
  void** at = &links[threadIdx.x];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) at = static_cast<void**>(*at);
  at[64] = links;
}

// The mask bounds its index, though not to the array.
__global__ void store_masked(const int* indices) {
  __shared__ int own[64];
  static_cast<volatile int*>(own)[(indices[threadIdx.x] + threadIdx.x * threadIdx.x) & 0xfff] = 1;
}

__global__ void mismatched_barriers() {
  if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;");
  if (threadIdx.x >= 32) asm volatile("bar.sync 2, 64;");
}

__global__ void abandoned_mbarrier() {
  __shared__ unsigned long long barrier;
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(&barrier));
  asm volatile("mbarrier.init.shared.b64 [%0], 2;" ::"r"(address));
  asm volatile(
      "{ .reg .pred done; W: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra W; }" ::"r"(address));
}

__global__ void read_counter() {
  __shared__ volatile unsigned count;
  asm volatile("mov.u32 %0, %%pm0;" : "=r"(count));  // THE COUNTER
}

__global__ void insist(int value) { assert(value == 0); }

// A third rounds up, and the smallest number survives only if nothing is flushed.
__global__ void delicate(int* out, float third, float smallest) {
  out[1] = __float_as_int(third * third) ^ __float_as_int(smallest + smallest);
}

__global__ void read_clock(int* out) {
  const long long start = clock64();
  while (clock64() - start < 100000) {
  }
  out[1] = static_cast<int>(clock64() - start);
}

__global__ void fetch(cudaTextureObject_t texture, int* out) { out[1] = tex1Dfetch<int>(texture, 0); }

int* cells() {
  static int* memory = nullptr;
  if (memory == nullptr && cudaMallocHost(&memory, 64) == cudaSuccess) memory[0] = memory[1] = 0;
  return memory;
}

int* device_memory() {
  int* memory = nullptr;
  cudaMalloc(&memory, 4096);
  return memory;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

cudaTextureObject_t texture_holding(int value) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {device_memory(), cudaCreateChannelDesc<int>(), sizeof value};
  cudaMemcpy(resource.res.linear.devPtr, &value, sizeof value, cudaMemcpyHostToDevice);
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  return texture;
}

const std::map<std::string, std::function<void()>> kScenarios{
    {"destroyed_texture",
     [] {
       cudaStream_t stream;
       cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
       const cudaTextureObject_t texture = texture_holding(7);
       wait_for<<<1, 1, 0, stream>>>(cells());
       fetch<<<1, 1, 0, stream>>>(texture, cells());
       cudaDestroyTextureObject(texture);
       texture_holding(8);
       cells()[0] = 1;
     }},
    {"last_block",
     [] {
       int per_sm = 0, sms = 0;
       cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, first_waits_for_last, 128, 0);
       cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
       first_waits_for_last<<<per_sm * sms, 128>>>(cells());
     }},
    {"other_stream",
     [] {
       wait_for<<<1, 64, 0, new_stream()>>>(cells());
       raise_flag<<<1, 1, 0, new_stream()>>>(cells());
     }},
    {"host_flag",
     [] {
       wait_for<<<1, 64>>>(cells());
       usleep(20000);
       if (cudaStreamQuery(nullptr) == cudaErrorNotReady) *static_cast<volatile int*>(cells()) = 41;
     }},
    {"for_ever", [] { wait_for<<<1, 32>>>(cells()); }},
    {"null_pointer", [] { store<<<1, 4>>>(nullptr); }},
    {"short_chain",
     [] {
       void** links = reinterpret_cast<void**>(device_memory());
       link_up<<<1, 64>>>(links);
       follow_links<<<1, 32>>>(links, 20);
     }},
    {"masked_index",
     [] {
       int* zeros = device_memory();
       cudaMemset(zeros, 0, 4096);
       store_masked<<<1, 8>>>(zeros);
       store_masked<<<1, 32>>>(zeros);
     }},
    {"host_pointer", [] { store<<<1, 4>>>(new int[4]); }},
    {"misaligned", [] { store<<<1, 4>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(device_memory()) + 2)); }},
    {"host_reads_device", [] { cells()[1] = *static_cast<volatile int*>(device_memory()); }},
    {"fresh_memory", [] { cudaMemcpy(cells() + 1, device_memory(), sizeof(int), cudaMemcpyDeviceToHost); }},
    {"assertion", [] { insist<<<1, 1>>>(1); }},
    {"assertion_long_before",
     [] {
       cells();
       insist<<<1, 1>>>(1);
       usleep(300'000);
     }},
    {"deadlock", [] { mismatched_barriers<<<1, 64>>>(); }},
    {"mbarrier_deadlock", [] { abandoned_mbarrier<<<1, 1>>>(); }},
    {"unknown_instruction", [] { read_counter<<<1, 1>>>(); }},
    {"unknown_call", [] { cudaGraphicsUnregisterResource(nullptr); }},
    {"clock", [] { read_clock<<<1, 1>>>(cells()); }},
    {"default_mode", [] { delicate<<<1, 1>>>(cells(), 1.0F / 3, 1e-45F); }},
    {"fast_math_mode",
     [] {
       std::fesetround(FE_DOWNWARD);
       _mm_setcsr(_mm_getcsr() | 0x8040);
       delicate<<<1, 1>>>(cells(), 1.0F / 3, 1e-45F);
     }},
    {"fork",
     [] {
       cells();
       if (fork() == 0) _exit(cudaDeviceSynchronize());
       wait(&cells()[1]);
       cells()[1] = WEXITSTATUS(cells()[1]);
     }},
};

int main(int /*argc*/, char** argv) {
  kScenarios.at(argv[1])();
  int* result = cells();
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("%s %d\n", cudaGetErrorName(status), status == cudaSuccess ? result[1] : 0);
}
