// Barriers in shared memory, which count arrivals and the bytes of asynchronous copies.
#pragma once

#include "machine/sm/decoder.h"
#include "machine/sm/group.h"

namespace wg::sm {

// Tells the barrier at a shared address in the cluster that a copy has delivered some bytes.
void complete_transaction(const Group& group, u32 barrier_address, u32 bytes, size_t place);

// ATOMS.ARRIVE, which is how sm_80 to sm_89 arrive.
void decode_ampere_arrive(Decoder& decoder);

}  // namespace wg::sm
