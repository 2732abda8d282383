// Tiled TMA loads and stores: ranks 1 to 5, element types, element strides, NaN fill and narrow swizzled boxes.
// needs: sm_90
#include "tma.h"

struct Corner {
  int at[5];
};

#define FOR_RANK(COPY)                                 \
  switch (rank) {                                      \
    case 1: COPY("1d", "{%3}"); break;                 \
    case 2: COPY("2d", "{%3, %4}"); break;             \
    case 3: COPY("3d", "{%3, %4, %5}"); break;         \
    case 4: COPY("4d", "{%3, %4, %5, %6}"); break;     \
    case 5: COPY("5d", "{%3, %4, %5, %6, %7}"); break; \
  }
#define OPERANDS(barrier)                                                                                    \
  "r"(shared_address(box)), "l"(&map), "r"(barrier), "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), \
      "r"(c.at[4])
#define LOAD(dims, corner)                                                           \
  asm volatile("cp.async.bulk.tensor." dims                                          \
               ".shared::cluster.global.mbarrier::complete_tx::bytes"                \
               " [%0], [%1, " corner "], [%2];" ::OPERANDS(shared_address(&barrier)) \
               : "memory")
#define STORE(dims, corner)                                                                                        \
  asm volatile("cp.async.bulk.tensor." dims ".global.shared::cta.bulk_group [%1, " corner "], [%0];" ::OPERANDS(0) \
               : "memory")

__global__ void load(const __grid_constant__ CUtensorMap map, int rank, Corner c, unsigned bytes, uint32_t* out) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  __shared__ uint64_t barrier;
  prepare_load(box, &barrier, bytes);
  if (threadIdx.x == 0) {
    FOR_RANK(LOAD)
  }
  finish_load(box, &barrier, out);
}

__global__ void store(const __grid_constant__ CUtensorMap map, int rank, Corner c, const uint32_t* in) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  prepare_store(box, in);
  if (threadIdx.x == 0) {
    FOR_RANK(STORE)
    finish_store();
  }
}

// Stores may not start at negative coordinates, so they use the corner's absolute values.
void run(const std::string& name, const Tiling& tiling, Corner corner) {
  Rng rng(41);
  Buffer<uint32_t> tensor(random_words(rng, tiling.type.element, kTensorWords)), loaded(kBoxWords);
  Buffer<uint32_t> source(random_words(rng, tiling.type.element, kBoxWords));
  load<<<1, 128>>>(tiling.map(tensor.ptr), tiling.size.size(), corner, tiling.box_bytes(), loaded);
  digest(("load_" + name).c_str(), loaded);
  for (int& coordinate : corner.at) coordinate = std::abs(coordinate);
  store<<<1, 128>>>(tiling.map(tensor.ptr), tiling.size.size(), corner, source);
  digest(("store_" + name).c_str(), tensor);
}

int main() {
  run("1d", {kTypeU32, {200}, {64}}, {{160}});
  run("2d", {kTypeU32, {40, 30}, {12, 9}}, {{-4, 25}});
  run("3d", {kTypeU32, {20, 9, 7}, {8, 5, 3}}, {{16, -2, 5}});
  run("4d", {kTypeU32, {12, 6, 5, 4}, {8, 3, 4, 2}}, {{4, 4, -1, 1}});
  run("5d", {kTypeU32, {8, 5, 4, 3, 6}, {4, 3, 2, 3, 4}}, {{4, 1, 3, -1, 3}});
  run("wholly_outside", {kTypeU32, {40, 30}, {8, 4}}, {{48, 40}});
  for (const Type& type : {kTypeU8, kTypeU16, kTypeS64, kTypeF16, kTypeBf16, kTypeF32, kTypeF64, kTypeTf32}) {
    Tiling tiling = {type, {48, 20}, {32, 8}};
    run(type.name, tiling, {{32, -3}});
    tiling.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
    if (type.element != kBits) run(std::string("nan_fill_") + type.name, tiling, {{32, -3}});
  }
  Tiling strided = {kTypeU32, {20, 19, 17}, {8, 8, 6}};
  strided.step[1] = 2;
  run("element_strides_1_2_1", strided, {{4, 3, 1}});
  strided.step[1] = 3, strided.step[2] = 4;
  run("element_strides_1_3_4", strided, {{16, -2, 14}});
  for (unsigned mode = 1; mode <= 3; ++mode) {
    const unsigned span = 16 << mode;
    for (unsigned inner = span; inner >= 16; inner /= 2) {
      const std::string name = "swizzle_" + std::to_string(span) + "_inner_" + std::to_string(inner);
      run(name, {kTypeU16, {96, 24, 3}, {inner / 2, 10, 2}, CUtensorMapSwizzle(mode)}, {{8, 17, 1}});
    }
  }
}
