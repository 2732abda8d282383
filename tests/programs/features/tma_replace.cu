// Edits the fields of a tensor map on the device with tensormap.replace, then loads through it.
// needs: sm_90a
#include "tma.h"

enum Field { kNothing, kAddress, kSize, kPitch, kBox, kElementStride, kSwizzle, kFill, kElementType };

#define REPLACE(field, operands, value) \
  asm volatile("tensormap.replace.tile." field " [%0], " operands ";" ::"l"(map), value : "memory")

__global__ void edit_in_global(CUtensorMap* generic, Field field, const uint32_t* other) {
  const uint64_t map = __cvta_generic_to_global(generic);
  switch (field) {
    case kNothing: break;
    case kAddress: REPLACE("global_address.global.b1024.b64", "%1", "l"(other)); break;
    case kSize: REPLACE("global_dim.global.b1024.b32", "1, %1", "r"(17)); break;
    case kPitch: REPLACE("global_stride.global.b1024.b64", "0, %1", "l"(512ull)); break;
    case kBox: REPLACE("box_dim.global.b1024.b32", "1, %1", "r"(4)); break;
    case kElementStride: REPLACE("element_stride.global.b1024.b32", "1, %1", "r"(2)); break;
    case kSwizzle: REPLACE("swizzle_mode.global.b1024.b32", "%1", "n"(3)); break;
    case kFill: REPLACE("fill_mode.global.b1024.b32", "%1", "n"(1)); break;
    case kElementType: REPLACE("elemtype.global.b1024.b32", "%1", "n"(11)); break;
  }
  asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}

__global__ void edit_in_shared(CUtensorMap* map, const uint32_t* other, unsigned width) {
  __shared__ alignas(128) uint32_t copy[32];
  copy[threadIdx.x] = reinterpret_cast<const uint32_t*>(map)[threadIdx.x];
  __syncwarp();
  if (threadIdx.x == 0) {
    asm volatile(
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;"
        "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2;" ::"r"(shared_address(copy)),
        "l"(other), "r"(width)
        : "memory");
  }
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
      " [%0], [%1], 128;" ::"l"(map),
      "r"(shared_address(copy))
      : "memory");
}

__global__ void load(const CUtensorMap* map, unsigned bytes, uint32_t* out) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  __shared__ uint64_t barrier;
  prepare_load(box, &barrier, bytes);
  if (threadIdx.x == 0) {
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128; prefetch.tensormap [%0];" ::"l"(map)
                 : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(box)),
        "l"(map), "r"(24), "r"(14), "r"(shared_address(&barrier))
        : "memory");
  }
  finish_load(box, &barrier, out);
}

int main() {
  Rng rng(45);
  Buffer<uint32_t> tensor(random_words(rng, kF32, kTensorWords)), other(random_words(rng, kF32, kTensorWords)),
      out(kBoxWords);
  const Tiling tiling = {kTypeF32, {48, 20}, {32, 8}};
  const CUtensorMap original = tiling.map(tensor.ptr);
  Buffer<CUtensorMap> map(1);
  const char* const names[] = {"unchanged",      "global_address", "global_dim", "global_stride", "box_dim",
                               "element_stride", "swizzle_mode",   "fill_mode",  "elemtype_tf32"};
  CHECK(cudaMemcpy(map.ptr, &original, sizeof original, cudaMemcpyHostToDevice));
  edit_in_shared<<<1, 32>>>(map, other, 40);
  load<<<1, 128>>>(map, tiling.box_bytes(), out);
  digest("address_and_dim_in_shared", out);
  for (int field = kNothing; field <= kElementType; ++field) {
    CHECK(cudaMemcpy(map.ptr, &original, sizeof original, cudaMemcpyHostToDevice));
    edit_in_global<<<1, 1>>>(map, Field(field), other);
    load<<<1, 128>>>(map, tiling.box_bytes() / (field == kBox || field == kElementStride ? 2 : 1), out);
    digest(names[field], out);
  }
}
