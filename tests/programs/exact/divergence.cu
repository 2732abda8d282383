// Nested divergence, early exits, gotos, switch jump tables and reconvergence.
// flags: --jump-table-density=50
#include "case.h"

constexpr int kCount = 1003;

__global__ void nested(const unsigned* in, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kCount) return;
  unsigned x = in[i], sum = 0;
  for (unsigned outer = 0; outer < in[i] % 7; ++outer) {
    if (x & 1) {
      for (unsigned inner = 0; inner < (x >> 8) % 9; ++inner) {
        const unsigned y = in[(x + inner) % kCount];
        if (y % 5 == 0) continue;
        if (y % 11 == 0) break;
        if (y % 37 == 0) goto done;
        if (y % 41 == 0) return;
        sum = sum * 3 + y;
      }
    } else if (x & 2) {
      do sum += x >>= 3;
      while (x & 4);
    }
    x = x * 1664525 + 1013904223;
  }
  sum = ~sum;
done:
  out[i] = sum;
}

// Every lane interprets its own stream of opcodes.
__global__ void interpret(const unsigned* in, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kCount) return;
  unsigned x = i, y = in[i];
  for (int pc = 0; pc < 24; ++pc) {
    const unsigned word = in[(i * 7 + pc) % kCount];
    switch (word % 14) {
      case 0: x += y; break;
      case 1: x *= word | 1; break;
      case 2: y ^= x >> 3; [[fallthrough]];
      case 3: x = __brev(x); break;
      case 4: x += y / (word >> 20 | 1); break;
      case 5: pc += x & 3; break;
      case 6: y = in[x % kCount]; break;
      case 7:
        while (x & 1) x >>= 1;
        break;
      case 8: x = __byte_perm(x, y, 0x5072); break;
      case 9: y += __popc(x); continue;
      case 10: x = max(x, y) - word; break;
      case 11:
        out[i] = x;
        if (x % 8 == 0) return;
        break;
      case 12: y = __umulhi(x, word); break;
      default: x = ~x;
    }
    y += x;
  }
  out[i] = x ^ y;
}

// Lanes leave the loop at different times, then exchange results; the two arms meet in one shuffle.
__global__ void reconverge(const unsigned* in, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned steps = 0;
  for (unsigned n = in[i] % 200 + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  steps += __shfl_xor_sync(~0u, steps, 16) << 8;
  if (in[i] & 64)
    out[i] = __shfl_xor_sync(~0u, steps * 3, 1) + 1;
  else
    out[i] = __shfl_xor_sync(~0u, steps + in[i], 1) ^ steps;
}

int main() {
  Rng rng(2);
  Buffer<unsigned> in(generate<unsigned>(kCount, [&](size_t) { return rng.u32(); }));
  Buffer<unsigned> a(kCount), b(kCount), c(kCount);
  nested<<<11, 100>>>(in, a);
  digest("nested", a);
  interpret<<<8, 128>>>(in, b);
  digest("switch", b);
  reconverge<<<10, 96>>>(in, c);
  digest("reconverge", c);
}
