#include "machine/gpus/gpu.h"

namespace wg::gpus {
namespace {

u32 with_vendor(u32 id) {
  constexpr u32 kNvidia = 0x10de;
  return id == 0 ? 0 : id << 16 | kNvidia;
}

}  // namespace

double Gpu::host_bytes_per_ns() const {
  if (host_link_gb_per_s != 0) return host_link_gb_per_s;
  // A copy reads and writes the one memory.
  if (integrated) return dram_bytes_per_ns() / 2;
  // A lane carries 8 GT/s in generation 3 and twice that in each later one, coded 128b/130b.
  return pcie_lanes * double(1U << pcie_generation) / 8 * 128 / 130;
}

u64 Gpu::most_persisting_l2_bytes() const {
  const u64 sixteenths = sm < 80 ? 0 : sm > 80 && sm < 90 ? 11 : 10;
  return l2_kib * kKiB / 16 * sixteenths;
}

u32 Gpu::pci_device_and_vendor() const { return with_vendor(pci_device_id); }

u32 Gpu::pci_subsystem_and_vendor() const { return with_vendor(pci_subsystem_id); }

}  // namespace wg::gpus
