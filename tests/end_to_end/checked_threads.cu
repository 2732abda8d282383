// Seeded launches of many blocks, in which one block may do one odd thing:  checked_threads SEED
// Every launch updates its output in place, so the digests change if any of it is done twice.
#include "case.h"

enum Twist {
  kNone,
  kWritesOthers,
  kReadsOthers,
  kReadsOwnBlock,
  kReadsAcrossBarrier,
  kWritesAcrossBarrier,
  kReadsNonCoherently,
  kWritesHalfOfOthers,
  kSameValue,
  kSharedRace,
  kSharedSameValue,
  kOverruns,
  kOverrunsVariable,
  kUsesUndefined,
  kStoresUndefined,
  kUpdatesUndefined,
  kAtomic,
  kPrints,
  kLoopsOnOthers,
  kFaults,
  kTwists,
};

struct Plan {
  Twist twist;
  unsigned culprit, victim;  // Blocks.
  unsigned stride, rounds;
};

__device__ unsigned lower[64], upper[128];

template <class T>
__global__ void update(T* out, const T* in, T* fresh, unsigned* flag, Plan plan) {
  __shared__ unsigned tile[256], padding[32];
  const unsigned thread = threadIdx.x, threads = gridDim.x * blockDim.x;
  const auto place = [&](unsigned block, unsigned within) { return (block * blockDim.x + within) * plan.stride; };
  const unsigned own = place(blockIdx.x, thread), next = place(blockIdx.x, (thread + 1) % blockDim.x);
  const unsigned others = place(plan.victim, thread);
  const Twist twist = blockIdx.x == plan.culprit ? plan.twist : kNone;

  unsigned value = out[own] + lower[plan.twist == kOverrunsVariable ? 60 + blockIdx.x % 8 : 0] + upper[0];
  for (unsigned round = 0; round < plan.rounds; ++round) value = value * 3 + in[(own + round * 37) % threads];
  tile[thread] = value;
  if (twist == kSharedSameValue) padding[0] = plan.rounds;
  if (twist != kSharedRace) __syncthreads();
  value += tile[blockDim.x - 1 - thread];
  if (twist == kSharedSameValue) value += padding[0];
  out[own] = value;

  if (twist == kReadsAcrossBarrier || twist == kWritesAcrossBarrier || twist == kReadsNonCoherently) __syncthreads();
  asm volatile("" ::: "memory");
  if (twist == kWritesOthers) out[others] = value + 1;
  if (twist == kReadsOthers) fresh[own] = out[others];
  if (twist == kReadsOwnBlock || twist == kReadsAcrossBarrier) fresh[own] = out[next];
  if (twist == kWritesAcrossBarrier) out[next] = value + 2;
  if (twist == kReadsNonCoherently) fresh[own] = __ldg(&out[next]);
  if (twist == kWritesHalfOfOthers && thread == 0) reinterpret_cast<char*>(&out[others + 1])[-1] = 7;
  if (plan.twist == kSameValue && thread == 0) *flag = 1;
  if (twist == kOverruns) out[threads * plan.stride + thread] = value;
  if (twist == kUsesUndefined && fresh[own] == 0) *flag = 2;
  if (twist == kStoresUndefined) out[own] = padding[thread % 32] * 3;
  if (twist == kUpdatesUndefined) fresh[own] *= 3;
  if (twist == kAtomic) atomicAdd(flag, value);
  if (twist == kPrints && thread == 0) printf("block %u has %u\n", blockIdx.x, value);
  if (plan.twist == kLoopsOnOthers && thread == 0) {
    if (blockIdx.x == 0) flag[1] = 3;
    for (unsigned step = blockIdx.x == 1 ? flag[1] : 0; step != 0; --step) value = value * value + 1;
    out[own] = value;
  }
  if (twist == kFaults) out[1ULL << 40] = value;
}

template <class T>
void run(Rng& rng, Twist twist) {
  const unsigned blocks = 2 + rng.below(90), threads = rng.below(2) ? 32 * (2 + rng.below(7)) : 33 + rng.below(200);
  const unsigned stride = rng.below(3) == 0 ? 3 : 1, count = blocks * threads * stride;
  const auto random = [&](size_t) { return T(rng.u32()); };
  Buffer<T> out(generate<T>(count, random)), in(generate<T>(count, random)), other(generate<T>(count, random));
  Buffer<unsigned> flag(std::vector<unsigned>{0, 1000});
  T* fresh = nullptr;
  CHECK(cudaMalloc(&fresh, count * sizeof(T)));

  const unsigned culprit = rng.below(blocks), victim = (culprit + 1 + rng.below(blocks - 1)) % blocks;
  const Plan plan{twist, culprit, victim, stride, rng.below(40)}, plain{kNone, 0, 0, stride, 1};
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
  update<<<blocks, threads, 0, streams[0]>>>(out.ptr, in.ptr, fresh, flag, plan);
  update<<<blocks, threads, 0, streams[rng.below(4) == 0]>>>(other.ptr, out.ptr, fresh, flag, plain);
  CHECK(cudaDeviceSynchronize());

  std::vector<T> results = other.read();
  if (twist == kUpdatesUndefined) CHECK(cudaMemcpy(results.data(), fresh, count * sizeof(T), cudaMemcpyDeviceToHost));
  uint64_t digest = flag.read()[0];
  for (const T result : results) digest = digest * 1000003 + result;
  if (twist != kStoresUndefined) std::printf("%llx\n", static_cast<unsigned long long>(digest));
  CHECK(cudaFree(fresh));
}

int main(int, char** argv) {
  const int seed = std::atoi(argv[1]);
  Rng rng(seed);
  // Launches that the program times are sampled as well.
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  if (rng.below(4) == 0) CHECK(cudaEventRecord(event));
  for (const Twist twist : {kNone, Twist(seed % kTwists)}) {
    const unsigned type = rng.below(3);
    (type == 0 ? run<uint8_t> : type == 1 ? run<uint32_t> : run<uint64_t>)(rng, twist);
  }
}
