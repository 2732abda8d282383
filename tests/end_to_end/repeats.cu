// Launches that repeat. Each scenario prints what it computed, which --skip-repeats must not change.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#define CHECK(call) check(static_cast<cudaError_t>(call), #call)

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  printf("%s: %s\n", call, cudaGetErrorName(status));
  exit(3);
}

using Word = unsigned;
constexpr int kWords = 3 * 1024, kThreads = 128, kBlocks = kWords / kThreads, kRounds = 10;
constexpr size_t kBytes = kWords * sizeof(Word);

__constant__ Word factor;
__device__ Word offset;

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Every kernel of the random sequences has this signature. None races, even if `out` is `in`.
using Kernel = void(Word* out, const Word* in, Word k);

__global__ void fill(Word* out, const Word*, Word k) { out[thread()] = k; }
__global__ void mix(Word* out, const Word* in, Word k) { out[thread()] = in[thread()] * 3 + k + gridDim.x; }
__global__ void accumulate(Word* out, const Word* in, Word k) { out[thread()] += in[thread()] * k; }
__global__ void use_variables(Word* out, const Word* in, Word) { out[thread()] = in[thread()] * factor + offset; }
__global__ void write_some(Word* out, const Word* in, Word k) {
  if (in[thread()] % 3 == k) out[thread()] = 7;
}
__global__ void write_bytes(Word* out, const Word* in, Word k) {
  reinterpret_cast<char*>(out + thread())[k] = reinterpret_cast<const char*>(in + thread())[3 - k];
}
__global__ void use_vectors(Word* out, const Word* in, Word k) {
  if (thread() >= kWords / 4) return;
  const uint4 v = reinterpret_cast<const uint4*>(in)[thread()];
  reinterpret_cast<uint4*>(out)[thread()] = {v.w, v.z + k, v.y, v.x};
}
__global__ void use_scratch(Word* out, const Word*, Word k) {
  volatile Word* mine = out + thread();
  *mine = k;
  *mine = *mine + thread();
}
__global__ void read_clock(Word* out, const Word*, Word) { out[thread()] = clock(); }
__global__ void read_grid_id(Word* out, const Word*, Word) {
  asm volatile("mov.u32 %0, %%gridid;" : "=r"(out[thread()]));
}
__global__ void print(Word*, const Word* in, Word k) {
  if (thread() == 0) printf("device %u\n", in[k]);
}
__global__ void allocate(Word* out, const Word*, Word) {
  if (thread() == 0) out[0] = reinterpret_cast<uintptr_t>(malloc(16));
}
__global__ void copy_asynchronously(Word* out, const Word* in, Word k) {
  __shared__ Word staged[kThreads];
  const Word to = __cvta_generic_to_shared(staged + threadIdx.x);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(to), "l"(in + thread()) : "memory");
  __syncthreads();
  out[thread()] = staged[threadIdx.x ^ 1] + k;
}

// These read what other threads write, so `out` must not be `in`.
__global__ void gather(Word* out, const Word* in, Word k) { out[thread()] = in[(in[thread()] + k) % kWords]; }
__global__ void keep_largest(Word* out, const Word* in, Word k) { atomicMax(out + k, in[thread()]); }
__global__ void count(Word* out, const Word* in, Word) { atomicAdd(out + in[thread()] % 16, 1); }
__global__ void read_texture(Word* out, cudaTextureObject_t texture) {
  out[thread()] = tex1Dfetch<Word>(texture, thread());
}
__global__ void store_tile(const __grid_constant__ CUtensorMap map, const CUtensorMap* elsewhere, const Word* in) {
  __shared__ alignas(128) Word tile[kThreads];
  tile[threadIdx.x] = in[thread()];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2]; cp.async.bulk.commit_group; "
      "cp.async.bulk.wait_group 0;" ::"l"(elsewhere != nullptr ? elsewhere : &map),
      "r"(thread()), "r"(Word(__cvta_generic_to_shared(tile)))
      : "memory");
}
__global__ void reverse_together(Word* words) {
  const Word mine = words[kWords - 1 - thread()];
  cooperative_groups::this_grid().sync();
  words[kWords + thread()] = mine;
}

// It ends with the flags as it found them, but only if the other side answers.
__global__ void ask(volatile Word* flags, Word* out) {
  flags[0] = 1;
  while (flags[1] == 0) continue;
  out[0] = flags[2];
  flags[0] = flags[1] = flags[2] = 0;
}
__global__ void answer(volatile Word* flags, Word value) {
  while (flags[0] == 0) continue;
  flags[2] = value;
  __threadfence();
  flags[1] = 1;
}

Word* zeroed(size_t bytes = kBytes) {
  Word* words;
  CHECK(cudaMalloc(&words, bytes));
  CHECK(cudaMemset(words, 0, bytes));
  return words;
}

void show(const Word* words, size_t count = kWords) {
  std::vector<Word> copy(count);
  CHECK(cudaMemcpy(copy.data(), words, count * sizeof(Word), cudaMemcpyDefault));
  uint64_t hash = 0;
  for (const Word word : copy) hash = (hash ^ word) * 0x100000001b3 + (hash >> 40);
  printf("%u %016lx\n", copy[0], hash);
}

cudaTextureObject_t texture_of(Word* words) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {words, cudaCreateChannelDesc<Word>(), kBytes};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

CUtensorMap map_of(Word* words) {
  CUtensorMap map;
  const cuuint64_t size = kWords, pitch = 0;
  const cuuint32_t box = kThreads, step = 1;
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, words, &size, &pitch, &box, &step, {}, {}, {},
                               {}));
  return map;
}

// Loops of a few steps each, with something that disturbs them now and then.
class RandomSequence {
 public:
  explicit RandomSequence(unsigned seed) : random_(seed) {
    // Three share a page, and one lies across two others.
    for (Word*& buffer : buffers_) buffer = zeroed();
    buffers_[3] = zeroed(4 << 20) + ((2 << 20) - 5632) / sizeof(Word);
    stored_map_ = reinterpret_cast<CUtensorMap*>(zeroed());
    store_map(0);
    texture_ = texture_of(buffers_[0]);
    for (cudaEvent_t& event : events_) CHECK(cudaEventCreate(&event));
  }

  void run_loop() {
    std::vector<Step> steps(1 + pick(3));
    for (Step& step : steps) step = {pick(kSteps), pick(4), pick(4), pick(3), kBlocks >> (pick(4) / 3)};
    if (pick(2) == 0) scramble_buffer();
    CHECK(cudaEventRecord(events_[0]));
    for (int round = 4 + pick(8); round > 0; --round) {
      for (const Step& step : steps) {
        launch(step);
        if (pick(6) == 0) disturb(step);
        if (pick(4) == 0) show(buffers_[step.out]);
      }
    }
    CHECK(cudaEventRecord(events_[1]));
    for (const Word* buffer : buffers_) show(buffer);
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, events_[0], events_[1]));
    printf("%.6f ms\n", milliseconds);
  }

 private:
  static constexpr Kernel* kKernels[] = {
      fill,       mix,          accumulate, use_variables, write_some,          write_bytes, use_vectors,  use_scratch,
      read_clock, read_grid_id, print,      allocate,      copy_asynchronously, gather,      keep_largest, count};
  enum { kFirstThatRaces = 13, kTexture = std::size(kKernels), kTile, kTileByStoredMap, kSteps };

  struct Step {
    int kernel, out, in, k, blocks;
  };

  int pick(int count) { return random_() % count; }

  void launch(const Step& step) {
    Word *out = buffers_[step.out], *in = buffers_[step.in];
    if (step.kernel >= kFirstThatRaces && step.kernel < kTexture && out == in) return;
    if (step.kernel < kTexture) kKernels[step.kernel]<<<step.blocks, kThreads>>>(out, in, step.k);
    if (step.kernel == kTexture) read_texture<<<step.blocks, kThreads>>>(out, texture_);
    if (step.kernel > kTexture)
      store_tile<<<step.blocks, kThreads>>>(map_of(out), step.kernel == kTile ? nullptr : stored_map_, in);
    CHECK(cudaGetLastError());
  }

  void store_map(int buffer) {
    const CUtensorMap map = map_of(buffers_[buffer]);
    CHECK(cudaMemcpy(stored_map_, &map, sizeof map, cudaMemcpyDefault));
  }

  void scramble_buffer() {
    std::vector<Word> words(kWords);
    for (Word& word : words) word = random_();
    CHECK(cudaMemcpy(buffers_[pick(4)], words.data(), kBytes, cudaMemcpyDefault));
  }

  void disturb(const Step& step) {
    Word* buffer = buffers_[pick(2) == 0 ? step.in : step.out];
    const Word value = pick(3);
    switch (pick(9)) {
      case 0: return CHECK(cudaMemset(buffer, value, kBytes));
      case 1: return CHECK(cudaMemset(reinterpret_cast<char*>(buffer) + pick(kBytes), value, 1));
      case 2: return CHECK(cudaMemcpyToSymbol(factor, &value, sizeof value));
      case 3: return CHECK(cudaMemcpyToSymbol(offset, &value, sizeof value));
      case 4: return CHECK(cuStreamWriteValue32(nullptr, CUdeviceptr(buffer + pick(kWords)), value, 0));
      case 5: return launch({pick(kSteps), pick(4), pick(4), pick(3), kBlocks});
      case 6: return store_map(pick(4));
      case 7:  // The new texture gets the old one's handle.
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaDestroyTextureObject(texture_));
        texture_ = texture_of(buffers_[pick(4)]);
        return;
      default: return scramble_buffer();
    }
  }

  std::mt19937 random_;
  Word* buffers_[4];
  CUtensorMap* stored_map_;
  cudaTextureObject_t texture_;
  cudaEvent_t events_[2];
};

template <class Body>
void repeat(Body body) {
  for (Word round = 0; round < kRounds; ++round) body(round);
  CHECK(cudaDeviceSynchronize());
}

int main(int, char** argv) {
  const std::string scenario = argv[1];
  Word *out = zeroed(2 * kBytes), *in = zeroed();
  CHECK(cudaMemset(in, 1, kBytes));
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaDeviceSynchronize());
  const auto repeat_kernel = [&](Kernel* kernel) { repeat([&](Word) { kernel<<<kBlocks, kThreads>>>(out, in, 2); }); };

  if (scenario == "random") {
    RandomSequence sequence(atoi(argv[2]));
    for (int loop = 0; loop < 60; ++loop) sequence.run_loop();
  }
  if (scenario == "same") repeat_kernel(mix);
  if (scenario == "scratch") repeat_kernel(use_scratch);
  if (scenario == "accumulate") repeat_kernel(accumulate);
  if (scenario == "clock") repeat_kernel(read_clock);
  if (scenario == "grid_id") repeat_kernel(read_grid_id);
  if (scenario == "print") repeat_kernel(print);
  if (scenario == "allocate") repeat_kernel(allocate);
  if (scenario == "distinct") repeat([&](Word round) { mix<<<kBlocks, kThreads>>>(out, in, round); });
  if (scenario == "cleared") {
    repeat([&](Word round) {
      CHECK(cudaMemset(out, round, 2 * kBytes));
      mix<<<kBlocks, kThreads>>>(out, in, 2);
      show(out, 2 * kWords);
    });
  }
  if (scenario == "texture") {
    const cudaTextureObject_t texture = texture_of(in);
    repeat([&](Word) { read_texture<<<kBlocks, kThreads>>>(out, texture); });
  }
  if (scenario == "tensor_map") repeat([&](Word) { store_tile<<<kBlocks, kThreads>>>(map_of(out), nullptr, in); });
  if (scenario == "cooperative") {
    mix<<<kBlocks, kThreads>>>(out, in, 2);
    void* arguments[] = {&out};
    repeat([&](Word) { CHECK(cudaLaunchCooperativeKernel(reverse_together, kBlocks, kThreads, arguments)); });
  }
  if (scenario == "large") {
    Word* large = zeroed(2 << 20);
    repeat([&](Word) { use_scratch<<<(2 << 20) / sizeof(Word) / kThreads, kThreads>>>(large, in, 2); });
    show(large + kWords);
  }
  if (scenario == "streams") {
    repeat([&](Word) {
      for (int i = 0; i < 2; ++i) mix<<<kBlocks, kThreads, 0, streams[i]>>>(out + i * kWords, in, i);
    });
  }
  if (scenario == "devices") {
    CHECK(cudaSetDevice(1));
    Word* second = zeroed();
    CHECK(cudaDeviceEnablePeerAccess(0, 0));
    repeat([&](Word round) {
      for (int device = 0; device < 2; ++device) {
        CHECK(cudaSetDevice(device));
        mix<<<kBlocks, kThreads>>>(device == 0 ? out : second, in, 2);
      }
      if (round != 6) return;
      for (int device = 0; device < 2; ++device) CHECK(cudaSetDevice(device)), CHECK(cudaDeviceSynchronize());
      fill<<<kBlocks, kThreads>>>(in, nullptr, 5);
      CHECK(cudaDeviceSynchronize());
    });
    show(second);
    CHECK(cudaSetDevice(0));
  }
  if (scenario == "freed") {
    Word* doomed = zeroed(64 << 20);
    repeat([&](Word round) {
      if (round == 8) CHECK(cudaFree(doomed));
      mix<<<kBlocks, kThreads>>>(doomed + (8 << 20), in, 2);
      printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
      if (round == 8) exit(0);
    });
  }
  if (scenario == "host_answers") {
    volatile Word* flags;
    CHECK(cudaMallocHost((void**)&flags, 3 * sizeof(Word)));
    flags[0] = flags[1] = flags[2] = 0;
    repeat([&](Word round) {
      ask<<<1, 1>>>(flags, out);
      while (flags[0] == 0) continue;
      flags[2] = round;
      flags[1] = 1;
      show(out);
    });
  }
  if (scenario == "kernel_answers" || scenario == "stream_answers") {
    Word* flags = zeroed();
    repeat([&](Word round) {
      CHECK(cudaDeviceSynchronize());
      ask<<<1, 1, 0, streams[0]>>>(flags, out);
      if (scenario == "kernel_answers") {
        answer<<<1, 1, 0, streams[1]>>>(flags, round);
      } else {
        CHECK(cuStreamWaitValue32(streams[1], CUdeviceptr(flags), 1, CU_STREAM_WAIT_VALUE_EQ));
        CHECK(cuStreamWriteValue32(streams[1], CUdeviceptr(flags + 2), round, 0));
        CHECK(cuStreamWriteValue32(streams[1], CUdeviceptr(flags + 1), 1, 0));
      }
      CHECK(cudaDeviceSynchronize());
      show(out);
    });
  }
  show(out, 2 * kWords);
}
