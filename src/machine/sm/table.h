// The instruction table: one row for each opcode, filed by family in isa/.
#pragma once

#include <string_view>
#include <vector>

#include "machine/sm/meanings.h"

namespace wg::sm {

class Decoder;

struct InstructionRow {
  std::string_view opcode;
  void (*decode)(Decoder&);
  hooks::Meaning meaning;
  // PTX that makes ptxas emit this opcode, one pattern to a line. The differential tester generates its kernels from
  // these; tools/differential/pattern.h gives the notation.
  std::string_view ptx = {};
  bool lane_wise = false;  // Set for whole families, in which a lane's results depend only on that lane's sources.
};

using Rows = std::vector<InstructionRow>;

// Handlers are compiled for several vector widths. These are the widest that the host runs, unless WARPGLASS_SIMD
// sets a ceiling. Throws BadInput if it names no width of this build, and Stop if the host runs none.
const Rows& instruction_table();
const InstructionRow* find_row(std::string_view opcode);

// The families.
Rows async_copy_rows();
Rows atomic_rows();
Rows barrier_rows();
Rows bit_field_rows();
Rows collective_rows();
Rows control_rows();
Rows convert_rows();
Rows fp32_rows();
Rows fp64_rows();
Rows half_rows();
Rows integer_rows();
Rows integer_compare_rows();
Rows launch_control_rows();
Rows load_store_rows();
Rows logic_rows();
Rows matrix_move_rows();
Rows mbarrier_rows();
Rows mma_rows();
Rows mufu_rows();
Rows packed_integer_rows();
Rows predicate_rows();
Rows shuffle_rows();
Rows special_register_rows();
Rows surface_rows();
Rows tensor_allocation_rows();
Rows tensor_copy_rows();
Rows tensor_load_store_rows();
Rows tensor_memory_copy_rows();
Rows tensor_mma_rows();
Rows texture_rows();
Rows warpgroup_mma_rows();

}  // namespace wg::sm
