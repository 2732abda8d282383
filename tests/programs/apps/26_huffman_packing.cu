// Packs text into canonical Huffman codes, a chunk per warp, and decodes it again, a chunk per thread.
#include "case.h"

constexpr int kSymbols = 16, kChunks = 64, kChunk = 128, kWords = kChunk * 8 / 32 + 1;
__constant__ unsigned char lengths[kSymbols] = {2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 8, 8};
__device__ unsigned codes[kSymbols];

__global__ void assign_codes() {
  unsigned code = 0;
  for (int s = 0; s < kSymbols; ++s) {
    if (s > 0) code = (code + 1) << (lengths[s] - lengths[s - 1]);
    codes[s] = __brev(code) >> (32 - lengths[s]);
  }
}

__global__ void encode(const unsigned char* text, unsigned* packed) {
  __shared__ unsigned words[kWords];
  const int lane = threadIdx.x;
  for (int i = lane; i < kWords; i += 32) words[i] = 0;
  __syncwarp();
  for (int i = lane, used = 0; i < kChunk; i += 32) {
    const int symbol = text[blockIdx.x * kChunk + i];
    int end = lengths[symbol];
    for (int step = 1; step < 32; step *= 2) {
      const int before = __shfl_up_sync(~0u, end, step);
      if (lane >= step) end += before;
    }
    const int start = used + end - lengths[symbol];
    const uint64_t bits = uint64_t(codes[symbol]) << start % 32;
    atomicOr(&words[start / 32], unsigned(bits));
    if (bits >> 32) atomicOr(&words[start / 32 + 1], unsigned(bits >> 32));
    used += __shfl_sync(~0u, end, 31);
  }
  __syncwarp();
  for (int i = lane; i < kWords; i += 32) packed[blockIdx.x * kWords + i] = words[i];
}

__global__ void decode(const unsigned* packed, unsigned char* text) {
  const unsigned* words = packed + threadIdx.x * kWords;
  for (int i = 0, position = 0; i < kChunk; ++i) {
    const unsigned window = __funnelshift_r(words[position / 32], words[position / 32 + 1], position);
    int symbol = 0;
    while ((window & ((1u << lengths[symbol]) - 1)) != codes[symbol]) ++symbol;
    text[threadIdx.x * kChunk + i] = symbol;
    position += lengths[symbol];
  }
}

int main() {
  Rng rng(26);
  const auto original =
      generate<unsigned char>(kChunks * kChunk, [&](size_t) { return rng.below(1 + rng.below(kSymbols)); });
  Buffer<unsigned char> text(original), decoded(text.size);
  Buffer<unsigned> packed(kChunks * kWords);
  assign_codes<<<1, 1>>>();
  encode<<<kChunks, 32>>>(text, packed);
  decode<<<1, kChunks>>>(packed, decoded);
  digest("packed", packed);
  std::printf("round_trip %d\n", decoded.read() == original);
}
