// SHA-256 Merkle tree over 1024 leaves.
#include "case.h"

constexpr int kLeaves = 1024;
__constant__ uint32_t round_keys[64];
__constant__ uint32_t initial_state[8];

__device__ uint32_t rotate(uint32_t x, int n) { return __funnelshift_r(x, x, n); }

__device__ void compress(uint32_t (&state)[8], uint32_t (&w)[16]) {
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6],
           h = state[7];
#pragma unroll 16
  for (int i = 0; i < 64; ++i) {
    if (i >= 16) {
      const uint32_t x = w[(i + 1) % 16], y = w[(i + 14) % 16];
      w[i % 16] +=
          (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[(i + 9) % 16] + (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
    }
    const uint32_t t1 =
        h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + round_keys[i] + w[i % 16];
    const uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
  }
  const uint32_t sums[8] = {a, b, c, d, e, f, g, h};
  for (int i = 0; i < 8; ++i) state[i] += sums[i];
}

// Node n has the children 2n and 2n + 1.
__global__ void hash_level(uint32_t* tree, int width) {
  const int node = width + blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= 2 * width) return;
  uint32_t state[8], block[16], padding[16] = {0x80000000};
  padding[15] = 512;
  for (int i = 0; i < 8; ++i) state[i] = initial_state[i];
  for (int i = 0; i < 16; ++i) block[i] = __byte_perm(tree[node * 16 + i], 0, 0x0123);
  compress(state, block);
  compress(state, padding);
  for (int i = 0; i < 8; ++i) tree[node * 8 + i] = __byte_perm(state[i], 0, 0x0123);
}

// The first 32 fraction bits of a square or cube root.
uint32_t root_fraction(unsigned prime, int degree) {
  uint64_t root = 0;
  for (int bit = 36; bit >= 0; --bit) {
    const unsigned __int128 trial = root | 1ull << bit;
    if (trial * trial * (degree == 3 ? trial : 1) <= static_cast<unsigned __int128>(prime) << 32 * degree) root = trial;
  }
  return root;
}

int main() {
  std::vector<uint32_t> keys, state;
  for (unsigned n = 2; keys.size() < 64; ++n) {
    unsigned divisor = 2;
    while (n % divisor) ++divisor;
    if (divisor == n) keys.push_back(root_fraction(n, 3)), state.push_back(root_fraction(n, 2));
  }
  CHECK(cudaMemcpyToSymbol(round_keys, keys.data(), sizeof round_keys));
  CHECK(cudaMemcpyToSymbol(initial_state, state.data(), sizeof initial_state));
  Rng rng(3);
  Buffer<uint32_t> tree(generate<uint32_t>(kLeaves * 16, [&](size_t) { return rng.u32(); }));
  for (int width = kLeaves / 2; width > 0; width /= 2) hash_level<<<(width + 63) / 64, 64>>>(tree, width);
  digest("tree", tree);
}
