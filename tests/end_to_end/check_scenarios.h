// For programs whose scenarios each have a bug and, given a second argument, its correction. A line that the finding
// must name ends in the scenario's name and the kind. Those without such a line are correct code.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

inline bool fixed = false;
inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(name)                                           \
  void name();                                                   \
  const bool name##_is_listed = (scenarios[#name] = name, true); \
  void name()

// Launches the form of a kernel that is asked for, so that each form is compiled as if it stood alone.
#define EITHER(kernel) (fixed ? kernel<true> : kernel<false>)

// Words of the GPU's memory, which count up from 0 unless they are left unwritten.
struct Words {
  explicit Words(size_t count, bool is_written = true) : host(count) {
    for (size_t i = 0; i < count; ++i) host[i] = static_cast<int>(i);
    cudaMalloc(&at, count * sizeof(int));
    if (is_written) cudaMemcpy(at, host.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  Words(const Words&) = delete;
  ~Words() { cudaFree(at); }
  operator int*() const { return at; }

  void print() {
    cudaDeviceSynchronize();
    cudaMemcpy(host.data(), at, host.size() * sizeof(int), cudaMemcpyDeviceToHost);
    unsigned hash = 0;
    for (const int word : host) hash = hash * 31 + word;
    printf("%08x\n", hash);
  }

  int* at = nullptr;
  std::vector<int> host;
};

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

template <class... Parameters, class... Arguments>
void launch_dependent(void (*kernel)(Parameters...), int blocks, int threads, cudaStream_t stream,
                      Arguments&&... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), 0, stream, &early, 1};
  cudaLaunchKernelEx(&config, kernel, static_cast<Parameters>(arguments)...);
}

__device__ inline uint32_t offset_of(const void* shared) { return __cvta_generic_to_shared(shared); }
__device__ inline void fence_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

struct Mbarrier {
  __device__ void init(int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(offset_of(this)), "r"(count) : "memory");
  }
  __device__ void arrive() { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(offset_of(this)) : "memory"); }
  __device__ void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(offset_of(this)), "r"(bytes) : "memory");
  }
  __device__ void wait(int parity) {
    asm volatile(
        "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(offset_of(this)),
        "r"(parity)
        : "memory");
  }

  uint64_t word;
};

__device__ inline void bulk_load(void* to, const void* from, int bytes, Mbarrier& done) {
  done.expect(bytes);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(offset_of(to)),
      "l"(from), "r"(bytes), "r"(offset_of(&done))
      : "memory");
}

__device__ inline void bulk_store(void* to, const void* from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" ::"l"(to),
               "r"(offset_of(from)), "r"(bytes)
               : "memory");
}

template <int kPending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(kPending) : "memory");
}

// The words of a tile of 64 x 16 halves. A product takes its first eight rows for B.
constexpr int kTile = 512;

// The sums of a warpgroup's product of 64 x 8.
struct Product {
  __device__ static uint64_t describe(const void* tile) { return offset_of(tile) >> 4 | 8ULL << 16 | 16ULL << 32; }

  __device__ void add(const void* a, const void* b) {
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "l"(describe(a)), "l"(describe(b))
        : "memory");
  }
  template <int kPending>
  __device__ void wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  }
  __device__ int result() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
    return __float_as_int(d[0] + d[1] + d[2] + d[3]);
  }

  float d[4] = {};
};

int main(int count, char** words) {
  fixed = count > 2;
  scenarios.at(words[1])();
  cudaDeviceSynchronize();
}
