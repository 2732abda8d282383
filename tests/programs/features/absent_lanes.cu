// What a warp's collective instructions take from lanes that have exited, never began, or are somewhere else.
// CUDA leaves a shuffle's result undefined there, but programs that rely on the card's answer exist.
// finds: barrier-divergence
#include "case.h"

enum Absence { kExited, kNeverBegan, kElsewhere, kWaitingAtBarrier };
constexpr int kPresent = 12, kQuestions = 12;

__device__ void ask(unsigned mask, unsigned value, unsigned* out) {
  const unsigned lane = threadIdx.x % 32;
  unsigned answers[kQuestions];
  answers[0] = __shfl_sync(mask, value, 20);
  answers[1] = __shfl_sync(mask, value, 2 * lane);
  answers[2] = __shfl_down_sync(mask, value, 8);
  answers[3] = __shfl_down_sync(mask, value, 3, 8);
  answers[4] = __shfl_xor_sync(mask, value, 4);
  answers[5] = __shfl_down_sync(mask, value, 25);
  asm volatile("{ .reg .pred p; .reg .b32 v; shfl.sync.down.b32 v|p, %1, 8, 31, %2; selp.b32 %0, 1, 0, p; }"
               : "=r"(answers[6])
               : "r"(value), "r"(mask));
  answers[7] = __ballot_sync(mask, value != 0);
  answers[8] = __all_sync(mask, lane < kPresent);
  answers[9] = __match_any_sync(mask, value / 1000);
  int all_match = 0;
  answers[10] = __match_all_sync(mask, value / 1000, &all_match) + all_match;
  answers[11] = __reduce_min_sync(mask, value) + 1000 * __reduce_add_sync(mask, value);
  for (int i = 0; i < kQuestions; ++i) out[i * kPresent + lane] = answers[i];
}

template <Absence kAbsence>
__global__ void leave_lanes_out(const unsigned* in, unsigned* out, unsigned* scratch, unsigned present) {
  const unsigned value = in[threadIdx.x];
  const bool is_present = threadIdx.x < present && value != 0;
  if (kAbsence == kExited && !is_present) return;
  if (is_present) ask(kAbsence <= kNeverBegan ? ~0U : (1U << present) - 1, value, out);
  if (kAbsence == kWaitingAtBarrier) __syncthreads();
  if (kAbsence >= kElsewhere) scratch[threadIdx.x] = __shfl_xor_sync(~0U, value, 1);
}

// Three lanes in four never enter the loop.
__global__ void skip_loop(const unsigned* in, unsigned* out, int rounds) {
  unsigned total = 0, value = in[threadIdx.x];
#pragma unroll 1
  for (int round = threadIdx.x % 4; round < rounds; round += 4) {
    value += in[round];
    total += __shfl_down_sync(~0U, value, 1, 4);
  }
  if (threadIdx.x % 4 == 0) out[threadIdx.x / 4] = total;
}

void print(const char* name, const Buffer<unsigned>& buffer, size_t columns) {
  const std::vector<unsigned> values = buffer.read();
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % columns == 0) std::printf("%s %zu:", name, i / columns);
    std::printf(" %u%s", values[i], i % columns == columns - 1 ? "\n" : "");
  }
}

template <Absence kAbsence>
void run(const char* name, const Buffer<unsigned>& in) {
  Buffer<unsigned> out(kQuestions * kPresent), scratch(32);
  leave_lanes_out<kAbsence><<<1, kAbsence == kNeverBegan ? kPresent : 32>>>(in, out, scratch, kPresent);
  print(name, out, kPresent);
}

int main() {
  const Buffer<unsigned> in(generate<unsigned>(32, [](size_t i) { return 100 + i; }));
  run<kExited>("exited", in);
  run<kNeverBegan>("never began", in);
  run<kElsewhere>("elsewhere", in);
  run<kWaitingAtBarrier>("at a barrier", in);
  Buffer<unsigned> totals(8);
  skip_loop<<<1, 32>>>(in, totals, 1);
  print("skipped loop", totals, 8);
}
