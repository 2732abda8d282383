// Constant bank 0, where compiled code expects its parameters and the shape of its launch.
#include "machine/driver/bank_layout.h"
#include "machine/driver/context.h"
#include "machine/driver/launch.h"
#include "machine/driver/operations.h"
#include "machine/sm/math/formats.h"
#include "machine/sm/tensor_memory.h"

namespace wg::driver {
namespace {

u32 sm_of(const KernelLaunch& launch) { return launch.kernel->module.cubin().target().sm; }

const BankLayout& layout_of(const KernelLaunch& launch) { return BankLayout::of(sm_of(launch)); }

u64 bank_bytes(const KernelLaunch& launch) {
  const u64 fixed_part = layout_of(launch).bytes;
  return round_up(std::max<u64>(fixed_part, launch.kernel->info.parameter_base + launch.parameters.size()), 16);
}

// Code finds its cluster as trunc(block index * this), so it must not be too small.
u32 reciprocal(u32 extent) { return low_word(sm::narrow(sm::kFp32, 1.0 / extent, sm::Rounding::kUp)); }

}  // namespace

hooks::LaunchFacts facts_of(const KernelLaunch& launch) {
  const Kernel& kernel = *launch.kernel;
  const BankLayout& at = layout_of(launch);
  const hooks::SharedLayout shared{
      .start = sm_of(launch) >= 90 ? kernel.module.context().gpu().reserved_shared_per_block() : 0,
      .bytes = low_word(kernel.static_shared_bytes + launch.dynamic_shared_bytes),
      .reserve_fields = {at.reserved_shared, at.reserve_end, at.reserve_scratch},
      .holds_allocator = sm::TensorMemory::is_on(sm_of(launch))};
  hooks::LaunchFacts facts{kernel.module.facts(), kernel.info, launch.parameters, shared};
  for (size_t bank = 0; bank < kernel.banks.size(); ++bank)
    facts.banks.at(bank) = {kernel.banks[bank].address, kernel.banks[bank].bytes};
  return facts;
}

u64 launch_data_bytes(const KernelLaunch& launch) { return bank_bytes(launch) + kWorkspaceBytes; }

device::Qmd write_launch_data(Context& context, const KernelLaunch& launch, u64 address) {
  const Kernel& kernel = *launch.kernel;
  const u32 reserve = context.gpu().reserved_shared_per_block();
  const auto own_shared =
      static_cast<u32>(round_up(kernel.static_shared_bytes + launch.dynamic_shared_bytes, reserve == 0 ? 256 : 128));
  const auto [grid, block, cluster] = launch.shape;
  device::Qmd qmd{
      .grid = grid,
      .block = block,
      .cluster = cluster.value_or(Dim3{}),
      .program = kernel.address,
      .registers = kernel.info.registers,
      .barriers = kernel.info.barriers,
      .shared_bytes = own_shared + reserve,
      .local_bytes = low_word(round_up(std::max<u64>(kernel.info.stack_bytes, context.limits().stack_bytes()), 16)),
      .banks = kernel.banks};
  qmd.banks[0] = {address, low_word(bank_bytes(launch))};

  u8* bank = pointer_to<u8>(address);
  std::memset(bank, 0, launch_data_bytes(launch));
  const BankLayout& at = layout_of(launch);
  const auto put = [&](u32 offset, const auto& value) {
    if (offset != 0) store(bank + offset, value);
  };
  store(bank + at.block, block);
  put(at.grid, grid);
  put(at.stack_top, sm::kStackTop);
  put(at.dynamic_shared, low_word(launch.dynamic_shared_bytes));
  put(at.grid_id, context.next_grid_id());
  put(at.sm_count, context.gpu().sm_count);
  put(at.shared_window, context.memory().space().shared_window());
  put(at.local_window, context.memory().space().local_window());
  put(at.user_constants, kernel.banks[sm::kUserConstantBank].address);
  put(at.bank_address, address);
  put(at.parameter_address, address + kernel.info.parameter_base);
  // The reserve comes before the kernel's own shared memory from sm_90, and after it until then.
  const u32 reserve_start = sm_of(launch) >= 90 ? 0 : own_shared;
  put(at.reserved_shared, reserve);
  put(at.reserve_scratch, reserve_start + reserve / 2);
  put(at.reserve_end, reserve_start + reserve);
  put(at.total_shared, qmd.shared_bytes);
  // Cooperative groups reads the grid barrier's address from %envreg1 (high) and %envreg2 (low).
  const u64 workspace = launch.cooperative ? address + bank_bytes(launch) : 0;
  put(at.environment1, std::array{high_word(workspace), low_word(workspace)});
  const Dim3 shape = qmd.cluster;
  put(at.explicit_cluster, u32{cluster.has_value()});
  put(at.cluster, shape);
  put(at.cluster_reciprocals, Dim3{reciprocal(shape.x), reciprocal(shape.y), reciprocal(shape.z)});
  put(at.clusters, Dim3{grid.x / shape.x, grid.y / shape.y, grid.z / shape.z});
  put(at.blocks_per_cluster, low_word(shape.count()));
  std::ranges::copy(launch.parameters, bank + kernel.info.parameter_base);
  return qmd;
}

}  // namespace wg::driver
