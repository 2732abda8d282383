// The PTX of tcgen05 that the test programs share.
#pragma once

#include <cstdint>

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Without a swizzle. Both distances are between blocks of eight 16-byte lines.
__device__ inline uint64_t matrix_descriptor(const void* start, uint32_t along_depth, uint32_t along_rows) {
  return (shared_address(start) & 0x3ffff) >> 4 | uint64_t{along_depth >> 4} << 16 | uint64_t{along_rows >> 4} << 32 |
         uint64_t{1} << 46;
}

__device__ inline void allocate(uint32_t* address, uint32_t columns) {
  asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(shared_address(address)),
               "r"(columns)
               : "memory");
}

__device__ inline void deallocate(uint32_t address, uint32_t columns) {
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns) : "memory");
}

__device__ inline uint32_t load_column(uint32_t address) {
  uint32_t word;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
               : "=r"(word)
               : "r"(address)
               : "memory");
  return word;
}

__device__ inline void store_column(uint32_t address, uint32_t word) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address), "r"(word) : "memory");
}

__device__ inline void wait_for_stores() { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }
__device__ inline void fence_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }

__device__ inline void commit(uint64_t* mbarrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%0];" ::"r"(shared_address(mbarrier))
               : "memory");
}

__device__ inline void initialise(uint64_t* mbarrier) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(mbarrier)) : "memory");
}

__device__ inline void wait_on(uint64_t* mbarrier, uint32_t parity) {
  asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(
                   shared_address(mbarrier)),
               "r"(parity)
               : "memory");
}

// The first of the lanes of tensor memory that this warp reaches.
__device__ inline uint32_t own_lanes() { return threadIdx.x / 32 % 4 * 32 << 16; }
