// Barriers in shared memory, which count arrivals and the bytes of asynchronous copies.
#pragma once

#include "machine/sm/decoder.h"
#include "machine/sm/group.h"

namespace wg::sm {

// For a shared address in the cluster. Throws Fault.
u8* locate_mbarrier(const Group& group, u32 address, size_t place);
// Tells it that a copy has delivered some bytes, as that copy is issued or later.
void complete_transaction(const Group& group, u8* mbarrier, u32 bytes, size_t place);
void complete_transaction_late(const Block& block, u8* mbarrier, u32 bytes);
// One arrival, once the products and copies that tcgen05 has started are done.
void arrive_after_tensor_work(const Group& group, u32 address, size_t place);

// ATOMS.ARRIVE, which is how sm_80 to sm_89 arrive.
void decode_ampere_arrive(Decoder& decoder);

}  // namespace wg::sm
