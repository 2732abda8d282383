// The rarer forms of tcgen05, for sm_103. Each prints how many of its results differ from a plain loop on the host.
#include <cuda_bf16.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "case.h"
#include "tcgen05.h"

constexpr int kLanes = 128, kColumns = 128, kDepth = 16, kLongestShift = 32;

// Runs `issue(address)` in one thread, on tensor memory that holds `cells`, and gives those back.
template <class Issue>
__device__ void on_cells(uint32_t* cells, Issue issue) {
  __shared__ uint64_t done;
  __shared__ uint32_t columns;
  if (threadIdx.x < 32) allocate(&columns, kColumns);
  if (threadIdx.x == 0) initialise(&done);
  __syncthreads();
  uint32_t* own = cells + threadIdx.x * kColumns;
#pragma unroll 1
  for (int j = 0; j < kColumns; ++j) store_column(columns + own_lanes() + j, own[j]);
  wait_for_stores();
  fence_proxy();
  __syncthreads();
  issue(columns);
  if (threadIdx.x == 0) commit(&done);
  wait_on(&done, 0);
#pragma unroll 1
  for (int j = 0; j < kColumns; ++j) own[j] = load_column(columns + own_lanes() + j);
  __syncthreads();
  if (threadIdx.x < 32) deallocate(columns, kColumns);
}

__host__ __device__ int element(int index, int k) { return (index * index * 3 + index + k * k) % 23 - 11; }

__global__ void stationary(uint32_t* cells, uint32_t rows, uint64_t mask) {
  __shared__ alignas(128) __nv_bfloat16 lines[(kColumns + kLongestShift) / 8][2][8][8];
  for (int i = threadIdx.x; i < kColumns + kLongestShift; i += kLanes) {
    for (int k = 0; k < kDepth; ++k) lines[i / 8][k / 8][i % 8][k % 8] = element(i, k);
  }
  on_cells(cells, [&](uint32_t address) {
    const uint32_t shape = 1 << 4 | 1 << 7 | 1 << 10 | kColumns >> 3 << 17 | rows >> 4 << 24;
    if (threadIdx.x != 0) return;
    asm volatile("tcgen05.mma.ws.cta_group::1.kind::f16 [%0], %1, %1, %2, 0, %3;" ::"r"(address),
                 "l"(matrix_descriptor(lines, 128, 256)), "r"(shape), "l"(mask)
                 : "memory");
  });
}

__global__ void shift(uint32_t* cells) {
  on_cells(cells, [](uint32_t address) {
    if (threadIdx.x == 0) asm volatile("tcgen05.shift.cta_group::1.down [%0];" ::"r"(address + 8) : "memory");
  });
}

// Each lane's line is the start of its cells.
__global__ void unpack(uint32_t* cells) {
  __shared__ alignas(128) uint4 lines[kLanes];
  lines[threadIdx.x] = *reinterpret_cast<uint4*>(cells + threadIdx.x * kColumns);
  on_cells(cells, [&](uint32_t address) {
    if (threadIdx.x != 0) return;
    asm volatile(
        "tcgen05.cp.cta_group::1.128x128b.b8x16.b6x16_p32 [%0], %2;"
        "tcgen05.cp.cta_group::1.128x128b.b8x16.b4x16_p64 [%1], %2;" ::"r"(address + 4),
        "r"(address + 8), "l"(matrix_descriptor(lines, 128, 128))
        : "memory");
  });
}

#define REDUCE(form, column)                                                         \
  asm volatile("{ .reg .b32 a, b, c, d; tcgen05.ld.red.sync.aligned.32x32b.x4." form \
               " {a, b, c, d}, %0, [%1]; tcgen05.wait::ld.sync.aligned; }"           \
               : "=r"(result)                                                        \
               : "r"(own)                                                            \
               : "memory");                                                          \
  store_column(own + column, result)

__global__ void reduce(uint32_t* cells) {
  on_cells(cells, [](uint32_t address) {
    const uint32_t own = address + own_lanes();
    uint32_t result;
    REDUCE("min.s32", 4);
    REDUCE("max.u32", 5);
    REDUCE("max.abs.f32", 6);
    wait_for_stores();
  });
}

Rng rng(1);
// As floats, all are finite.
const std::vector<uint32_t> kBefore =
    generate<uint32_t>(kLanes * kColumns, [](size_t) { return rng.u32() & ~(1U << 30); });

// `change(lane, its cells)` makes them what they should become.
template <class Launch, class Change>
void compare(const char* name, Launch launch, Change change) {
  const Buffer<uint32_t> cells(kBefore);
  launch(cells.ptr);
  CHECK(cudaDeviceSynchronize());
  std::vector<uint32_t> expected = kBefore, found = cells.read();
  for (int lane = 0; lane < kLanes; ++lane) change(lane, &expected[lane * kColumns]);
  int wrong = 0;
  for (size_t i = 0; i < found.size(); ++i) wrong += found[i] != expected[i];
  std::printf("%s: %d wrong\n", name, wrong);
}

// `zeros` has the first seven columns of each share's mask, after which it repeats.
void try_stationary(int rows, uint64_t mask, std::vector<std::string> zeros) {
  compare(
      "ws", [&](uint32_t* cells) { stationary<<<1, kLanes>>>(cells, rows, mask); },
      [&](int lane, uint32_t* cells) {
        const int share = kColumns * rows / kLanes, part = lane / rows;
        for (int j = 0; j < share; ++j) {
          float sum = 0;
          for (int k = 0; k < kDepth && zeros[part][j % 7] == '0'; ++k)
            sum += element(lane % rows, k) * element(part * share + j + (mask >> 56), k);
          std::memcpy(cells + j, &sum, sizeof sum);
        }
      });
}

int main(int count, char**) {
  // The examples in PTX's manual.
  const uint64_t spans = 3ULL << 48 | 2ULL << 40, with_zeros = spans | 1ULL << 39;
  if (count > 1) try_stationary(32, 17ULL << 56, {});
  try_stationary(128, spans, {"0000000"});
  try_stationary(128, with_zeros, {"0000111"});
  try_stationary(64, with_zeros | 1ULL << 32, {"1110000", "0000111"});
  try_stationary(32, with_zeros | 2ULL << 56 | 3ULL << 32 | 0x01020100, {"1110000", "1100001", "0011100", "0001110"});

  compare(
      "shift", [](uint32_t* cells) { shift<<<1, kLanes>>>(cells); },
      [](int lane, uint32_t* cells) {
        if (lane % 32 != 31) std::copy_n(&kBefore[(lane + 1) * kColumns + 8], 8, cells + 8);
      });
  compare(
      "unpack", [](uint32_t* cells) { unpack<<<1, kLanes>>>(cells); },
      [](int, uint32_t* cells) {
        unsigned __int128 line;
        std::memcpy(&line, cells, sizeof line);
        uint8_t* bytes = reinterpret_cast<uint8_t*>(cells + 4);
        for (int i = 0; i < 16; ++i) bytes[i] = line >> 6 * i & 63, bytes[16 + i] = (line >> 4 * i & 15) << 2;
      });
  compare(
      "reduce", [](uint32_t* cells) { reduce<<<1, kLanes>>>(cells); },
      [](int, uint32_t* cells) {
        cells[4] = *std::min_element(cells, cells + 4, [](int a, int b) { return a < b; });
        cells[5] = *std::max_element(cells, cells + 4);
        cells[6] =
            *std::max_element(cells, cells + 4, [](uint32_t a, uint32_t b) { return a << 1 < b << 1; }) << 1 >> 1;
      });
}
