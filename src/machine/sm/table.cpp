#include "machine/sm/table.h"

#include <hwy/targets.h>

#include <algorithm>

#include "support/diagnostic.h"

namespace wg::sm {
namespace {

// Highway gives better targets lower bits.
void apply_simd_ceiling() {
  constexpr const char* kRemedy = "build every vector width, with `make CMAKE_FLAGS=-DWARPGLASS_ONE_WIDTH=`";
  constexpr const char* kOnlyWidth = HWY_TARGETS == HWY_AVX3 ? "avx512" : HWY_TARGETS == HWY_AVX2 ? "avx2" : "ssse3";
  if ((hwy::SupportedTargets() & HWY_TARGETS) == 0) {
    throw Stop({"this build cannot run on this processor", text("it needs {}", kOnlyWidth), kRemedy});
  }
  const std::optional<std::string> ceiling = environment("WARPGLASS_SIMD");
  if (!ceiling || *ceiling == "avx512") return;
  if (*ceiling != "avx2" && *ceiling != "ssse3") {
    throw BadInput(
        {text("bad WARPGLASS_SIMD '{}'", *ceiling), "it names no vector width", "use avx512, avx2 or ssse3"});
  }
  const auto too_wide = (*ceiling == "avx2" ? HWY_AVX2 : HWY_SSSE3) - 1;
  if ((HWY_TARGETS & ~too_wide) == 0) {
    throw BadInput({text("bad WARPGLASS_SIMD '{}'", *ceiling), text("this build has only {}", kOnlyWidth), kRemedy});
  }
  hwy::DisableTargets(too_wide);
}

Rows* build_table() {
  apply_simd_ceiling();
  auto* table = new Rows;
  const auto add = [&](std::initializer_list<Rows (*)()> families, bool lane_wise) {
    for (const auto family : families) {
      for (const InstructionRow& row : family()) table->emplace_back(row).lane_wise = lane_wise;
    }
  };
  // Arithmetic on floats is lane-wise too, but its sources agree too seldom to be worth asking.
  add({bit_field_rows, convert_rows, half_rows, integer_rows, integer_compare_rows, logic_rows, mufu_rows,
       packed_integer_rows},
      true);
  add({async_copy_rows, atomic_rows, barrier_rows, collective_rows, control_rows, fp32_rows, fp64_rows, load_store_rows,
       matrix_move_rows, mbarrier_rows, mma_rows, predicate_rows, shuffle_rows, special_register_rows, surface_rows,
       tensor_copy_rows, texture_rows, warpgroup_mma_rows},
      false);
  add({launch_control_rows, tensor_allocation_rows, tensor_load_store_rows, tensor_memory_copy_rows, tensor_mma_rows},
      false);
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
