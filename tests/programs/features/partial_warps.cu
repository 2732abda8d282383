// A matrix instruction that only part of a warp executes does nothing. Its destination keeps whatever it held, so this
// prints only whether the lanes that are there got what they get in a whole warp.
// finds: barrier-divergence
#include "case.h"

enum Instruction { kHalves, kIntegers, kDoubles, kTranspose, kLoad, kStore };

template <Instruction kInstruction>
__global__ void execute(const unsigned* in, unsigned* out, unsigned lanes) {
  __shared__ __align__(16) unsigned matrix[32];
  const unsigned lane = threadIdx.x, ones = in[lane], own = in[32 + lane];
  const unsigned row = __cvta_generic_to_shared(matrix + lane % 8 * 4);
  matrix[lane ^ 1] = 0x5000 + lane;  // So no register already holds what its lane will load.
  __syncwarp();
  if ((lanes >> lane & 1) == 0 || ones + own == 0) return;
  unsigned d[4] = {};
  if (kInstruction == kHalves) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4}, {%4}, {%5, %5, %5, %5};"
                 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
                 : "r"(ones), "r"(ones + own));
  } else if (kInstruction == kIntegers) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%2}, {%3, %3};"
                 : "=r"(d[0]), "=r"(d[1])
                 : "r"(ones), "r"(own));
  } else if (kInstruction == kDoubles) {
    double sums[2];
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, {%3, %3};"
                 : "=d"(sums[0]), "=d"(sums[1])
                 : "d"(double(ones >> 28)), "d"(double(ones >> 24)));
    d[0] = __double2hiint(sums[0]);
  } else if (kInstruction == kTranspose) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(d[0]) : "r"(own));
  } else if (kInstruction == kLoad) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(d[0]) : "r"(row) : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(row), "r"(own) : "memory");
    __syncwarp(lanes);
    d[0] = matrix[lane];
  }
  out[lane] = d[0];
}

template <Instruction kInstruction>
void run(const char* name) {
  const Buffer<unsigned> in(generate<unsigned>(64, [](unsigned i) { return i < 32 ? 0x3c003c00 : 0x20002 * i + 1; }));
  Buffer<unsigned> out(32);
  execute<kInstruction><<<1, 32>>>(in, out, ~0U);
  const std::vector<unsigned> whole = out.read();
  std::printf("%s:", name);
  for (const unsigned lanes : {0xffffffffU, 0x7fffffffU, 0xffffU, 0x3fU, 0xfffffffdU}) {
    execute<kInstruction><<<1, 32>>>(in, out, lanes);
    std::printf(" %s", out.read()[2] == whole[2] ? "done" : "skipped");
  }
  std::puts("");
}

int main() {
  run<kHalves>("mma of halves");
  run<kIntegers>("mma of integers");
  run<kDoubles>("mma of doubles");
  run<kTranspose>("movmatrix");
  run<kLoad>("ldmatrix");
  run<kStore>("stmatrix");
}
