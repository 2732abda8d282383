// From a kernel and its arguments to a QMD.
#pragma once

#include "machine/driver/launch_rules.h"

namespace wg::driver {

// `arguments` points at each of the kernel's arguments in turn.
std::vector<u8> pack_parameters(const Kernel& kernel, void* const* arguments);

// Applies the card's limits and the kernel's own, fixes the shape, and loads what the launch needs. Throws Error.
void prepare_launch(KernelLaunch& launch);

// The data that a launch needs beside its QMD: constant bank 0, and the workspace of a grid barrier.
u64 launch_data_bytes(const KernelLaunch& launch);
// Writes that data to pinned memory at `address`.
device::Qmd write_launch_data(Context& context, const KernelLaunch& launch, u64 address);

}  // namespace wg::driver
