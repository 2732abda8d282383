// TMA reductions into tensors and plain memory, and tiled and bulk loads multicast across a cluster.
// needs: sm_90a
#include <cooperative_groups.h>

#include "tma.h"

#define TENSOR_REDUCTION(op)                                                                 \
  __global__ void tensor_##op(const __grid_constant__ CUtensorMap map, const uint32_t* in) { \
    __shared__ alignas(128) uint32_t box[kBoxWords];                                         \
    prepare_store(box, in);                                                                  \
    if (threadIdx.x != 0) return;                                                            \
    asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta." #op                    \
                 ".bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),                            \
                 "r"(32), "r"(15), "r"(shared_address(box))                                  \
                 : "memory");                                                                \
    finish_store();                                                                          \
  }
#define BULK_REDUCTION(name, op)                                                                           \
  __global__ void name(uint32_t* out, const uint32_t* in) {                                                \
    __shared__ alignas(128) uint32_t box[kBoxWords];                                                       \
    prepare_store(box, in);                                                                                \
    if (threadIdx.x != 0) return;                                                                          \
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." op " [%0], [%1], 1040;" ::"l"(out), \
                 "r"(shared_address(box))                                                                  \
                 : "memory");                                                                              \
    finish_store();                                                                                        \
  }

// clang-format off
TENSOR_REDUCTION(add)
TENSOR_REDUCTION(min)
TENSOR_REDUCTION(max)
TENSOR_REDUCTION(inc)
TENSOR_REDUCTION(dec)
TENSOR_REDUCTION(and)
TENSOR_REDUCTION(or)
TENSOR_REDUCTION(xor)
BULK_REDUCTION(bulk_add_f16, "add.noftz.f16")
BULK_REDUCTION(bulk_max_bf16, "max.bf16")
BULK_REDUCTION(bulk_add_f32, "add.f32")
BULK_REDUCTION(bulk_add_f64, "add.f64")
BULK_REDUCTION(bulk_min_s64, "min.s64")
BULK_REDUCTION(bulk_xor_b64, "xor.b64")
// clang-format on

// Block 1 loads for the blocks in the mask, from the tensor map or, if given, from plain memory.
__global__ void __cluster_dims__(4) multicast(const __grid_constant__ CUtensorMap map, const uint32_t* plain,
                                              unsigned bytes, uint16_t mask, uint32_t* out) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  __shared__ uint64_t barrier;
  const auto cluster = cooperative_groups::this_cluster();
  prepare_load(box, &barrier, mask >> cluster.block_rank() & 1 ? bytes : 0);
  cluster.sync();
  if (cluster.block_rank() == 1 && threadIdx.x == 0) {
    if (plain) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
          " [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(box)),
          "l"(plain + blockIdx.x * 4), "r"(bytes), "r"(shared_address(&barrier)), "h"(mask)
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
          " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(box)),
          "l"(&map), "r"(8), "r"(blockIdx.x * 3), "r"(shared_address(&barrier)), "h"(mask)
          : "memory");
    }
  }
  finish_load(box, &barrier, out + blockIdx.x * kBoxWords);
  cluster.sync();
}

void run_tensor(const std::string& op, void (*kernel)(CUtensorMap, const uint32_t*), std::vector<Type> types) {
  for (const Type& type : types) {
    Rng rng(42);
    Buffer<uint32_t> tensor(random_words(rng, type.element, kTensorWords)),
        in(random_words(rng, type.element, kBoxWords));
    kernel<<<1, 128>>>(Tiling{type, {48, 20}, {32, 8}}.map(tensor.ptr), in);
    digest(("tensor_" + op + "_" + type.name).c_str(), tensor);
  }
}

void run_bulk(const char* name, void (*kernel)(uint32_t*, const uint32_t*), Element element) {
  Rng rng(43);
  Buffer<uint32_t> out(random_words(rng, element, kBoxWords)), in(random_words(rng, element, kBoxWords));
  kernel<<<1, 128>>>(out, in);
  digest(name, out);
}

int main() {
  run_tensor("add", tensor_add, {kTypeU32, kTypeS32, kTypeU64, kTypeF16, kTypeBf16, kTypeF32});
  run_tensor("min", tensor_min, {kTypeU32, kTypeS32, kTypeU64, kTypeS64, kTypeF16, kTypeBf16});
  run_tensor("max", tensor_max, {kTypeU32, kTypeS32, kTypeU64, kTypeS64, kTypeF16, kTypeBf16});
  run_tensor("inc", tensor_inc, {kTypeU32});
  run_tensor("dec", tensor_dec, {kTypeU32});
  run_tensor("and", tensor_and, {kTypeU32, kTypeU64});
  run_tensor("or", tensor_or, {kTypeU32, kTypeU64});
  run_tensor("xor", tensor_xor, {kTypeU32, kTypeU64});
  run_bulk("bulk_add_f16", bulk_add_f16, kF16);
  run_bulk("bulk_max_bf16", bulk_max_bf16, kBf16);
  run_bulk("bulk_add_f32", bulk_add_f32, kF32);
  run_bulk("bulk_add_f64", bulk_add_f64, kF64);
  run_bulk("bulk_min_s64", bulk_min_s64, kBits);
  run_bulk("bulk_xor_b64", bulk_xor_b64, kBits);
  Rng rng(44);
  Buffer<uint32_t> tensor(random_words(rng, kBits, kTensorWords)), out(8 * kBoxWords);
  const Tiling tiling = {kTypeU32, {48, 20}, {32, 8}, CU_TENSOR_MAP_SWIZZLE_128B};
  for (uint16_t mask : {15, 6, 9}) {
    multicast<<<8, 128>>>(tiling.map(tensor.ptr), nullptr, tiling.box_bytes(), mask, out);
    digest(("multicast_tensor_mask_" + std::to_string(mask)).c_str(), out);
    multicast<<<8, 128>>>(tiling.map(tensor.ptr), tensor, 528, mask, out);
    digest(("multicast_bulk_mask_" + std::to_string(mask)).c_str(), out);
  }
}
