// What distinguishes one GPU from another.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "machine/gpus/timing.h"
#include "support/bits.h"

namespace wg::gpus {

// Limits that every supported GPU shares.
constexpr u32 kWarpSize = 32;
constexpr u32 kMaxThreadsPerBlock = 1024;
constexpr Dim3 kMaxBlock{1024, 1024, 64};
constexpr Dim3 kMaxGrid{0x7fff'ffff, 65535, 65535};
constexpr u32 kRegistersPerSm = 65536;
constexpr u32 kSchedulersPerSm = 4;
constexpr u32 kDefaultSharedPerBlock = 48 * kKiB;
constexpr u32 kConstantBankBytes = 64 * kKiB;

struct Gpu {
  std::string id;    // What users type: "h100".
  std::string name;  // What CUDA reports.
  std::vector<std::string> aliases;
  std::string source;  // Where the figures come from.
  u32 sm = 0;          // Compute capability times ten.
  u32 sm_count = 0;
  u32 threads_per_sm = 0;
  u32 blocks_per_sm = 0;
  u32 shared_kib_per_sm = 0;
  u32 l2_kib = 0;
  u32 memory_mib = 0;    // What CUDA can use.
  u32 reserved_mib = 0;  // What the driver keeps besides. NVML's total has both.
  u32 memory_bus_bits = 0;
  u32 sm_clock_mhz = 0;
  u32 memory_clock_mhz = 0;
  u32 pcie_generation = 0;
  u32 pcie_lanes = 0;
  u32 copy_engines = 0;
  u32 fp32_to_fp64_ratio = 0;
  u32 nvlinks = 0;
  u32 host_link_gb_per_s = 0;  // One direction of a link that is not PCIe.
  u32 pci_device_id = 0, pci_subsystem_id = 0;
  u32 power_limit_w = 0;
  bool ecc = false;
  bool mig = false;         // It could be partitioned. Here it never is.
  bool integrated = false;  // Its memory is the host's.
  TimingFigures timing;

  u32 major() const { return sm / 10; }
  u32 minor() const { return sm % 10; }
  u64 memory_bytes() const { return memory_mib * kMiB; }
  u32 shared_per_sm() const { return shared_kib_per_sm * static_cast<u32>(kKiB); }
  // The system takes this much of every block's shared memory.
  u32 reserved_shared_per_block() const { return sm >= 80 ? 1024 : 0; }
  u32 max_shared_per_block() const { return shared_per_sm() - reserved_shared_per_block(); }
  bool has_clusters() const { return sm >= 90; }
  double dram_bytes_per_ns() const { return 2e-3 * memory_clock_mhz * memory_bus_bits / 8; }
  // One direction.
  double host_bytes_per_ns() const;
  // The most of L2 that can be set aside for persisting accesses.
  u64 most_persisting_l2_bytes() const;
  bool is_geforce() const { return name.find("GeForce") != std::string::npos; }
  // Jetson Orin's driver lets only one side at a time touch managed memory.
  bool has_concurrent_managed_access() const { return sm != 87 && sm != 88; }
  // With NVIDIA's number as a vendor, as CUDA and NVML give them; 0 if the profile has none.
  u32 pci_device_and_vendor() const;
  u32 pci_subsystem_and_vendor() const;
};

// The numbers of a profile, by their keys, with the range that the simulator takes. One that may be 0 is optional.
struct Figure {
  std::string_view key;
  u32 Gpu::*member;
  u32 lowest, highest;
};

inline constexpr std::array kFigures{
    Figure{"sm_count", &Gpu::sm_count, 1, 1024},
    Figure{"threads_per_sm", &Gpu::threads_per_sm, 1024, 2048},
    Figure{"blocks_per_sm", &Gpu::blocks_per_sm, 1, 64},
    Figure{"shared_kib_per_sm", &Gpu::shared_kib_per_sm, 64, 255},
    Figure{"l2_kib", &Gpu::l2_kib, 1, 1 << 20},
    Figure{"memory_mib", &Gpu::memory_mib, 64, 384 << 10},
    Figure{"memory_bus_bits", &Gpu::memory_bus_bits, 8, 1 << 16},
    Figure{"sm_clock_mhz", &Gpu::sm_clock_mhz, 1, 100'000},
    Figure{"memory_clock_mhz", &Gpu::memory_clock_mhz, 1, 100'000},
    Figure{"pcie_generation", &Gpu::pcie_generation, 3, 7},
    Figure{"pcie_lanes", &Gpu::pcie_lanes, 1, 16},
    Figure{"copy_engines", &Gpu::copy_engines, 1, 16},
    Figure{"fp32_to_fp64_ratio", &Gpu::fp32_to_fp64_ratio, 1, 128},
    Figure{"reserved_mib", &Gpu::reserved_mib, 0, 64 << 10},
    Figure{"nvlinks", &Gpu::nvlinks, 0, 18},
    Figure{"host_link_gb_per_s", &Gpu::host_link_gb_per_s, 0, 100'000},
    Figure{"pci_device_id", &Gpu::pci_device_id, 0, 0xffff},
    Figure{"pci_subsystem_id", &Gpu::pci_subsystem_id, 0, 0xffff},
    Figure{"power_limit_w", &Gpu::power_limit_w, 0, 100'000},
};

// The truth values of a profile, by their keys.
struct Flag {
  std::string_view key;
  bool Gpu::*member;
};

inline constexpr std::array kFlags{Flag{"ecc", &Gpu::ecc}, Flag{"mig", &Gpu::mig},
                                   Flag{"integrated", &Gpu::integrated}};

}  // namespace wg::gpus
