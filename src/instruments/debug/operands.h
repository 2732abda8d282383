// Which inputs one result of an instruction depends on.
#pragma once

#include "instruments/debug/warp_trace.h"

namespace wg::debug {

struct Operand {
  wire::Link link;  // It does not yet say where it is from.
  u32 lane = 0;     // Whose register or local memory it is.
};

// `result` is a register or predicate of the lane, or memory that the lane's address names.
std::vector<Operand> operands_of(const WarpTrace& trace, const WarpTrace::Entry& entry, const sm::OpDetail& op,
                                 u32 lane, const wire::Cell& result);

}  // namespace wg::debug
