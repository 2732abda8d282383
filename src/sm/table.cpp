#include "sm/table.h"

#include <hwy/targets.h>

#include <algorithm>

#include "support/diagnostic.h"

namespace wg::sm {
namespace {

// Highway gives better targets lower bits.
void apply_simd_ceiling() {
  const std::optional<std::string> ceiling = environment("WARPGLASS_SIMD");
  if (!ceiling || *ceiling == "avx512") return;
  if (*ceiling != "avx2" && *ceiling != "ssse3") {
    throw BadInput(
        {text("bad WARPGLASS_SIMD '{}'", *ceiling), "it names no vector width", "use avx512, avx2 or ssse3"});
  }
  hwy::DisableTargets((*ceiling == "avx2" ? HWY_AVX2 : HWY_SSSE3) - 1);
}

Rows* build_table() {
  apply_simd_ceiling();
  auto* table = new Rows;
  for (const auto family :
       {async_copy_rows,  atomic_rows,     barrier_rows,        bit_field_rows,   collective_rows,
        control_rows,     convert_rows,    fp32_rows,           fp64_rows,        half_rows,
        integer_rows,     load_store_rows, logic_rows,          matrix_move_rows, mbarrier_rows,
        mma_rows,         mufu_rows,       packed_integer_rows, predicate_rows,   special_register_rows,
        tensor_copy_rows, texture_rows,    warpgroup_mma_rows}) {
    const Rows rows = family();
    table->insert(table->end(), rows.begin(), rows.end());
  }
  std::ranges::sort(*table, {}, &InstructionRow::opcode);
  return table;
}

}  // namespace

const Rows& instruction_table() {
  static const Rows* const table = build_table();  // Never destroyed: kernels may run while the process exits.
  return *table;
}

const InstructionRow* find_row(std::string_view opcode) {
  const Rows& table = instruction_table();
  const auto found = std::ranges::lower_bound(table, opcode, {}, &InstructionRow::opcode);
  return found != table.end() && found->opcode == opcode ? &*found : nullptr;
}

}  // namespace wg::sm
