// The simulated machine: its GPUs and its driver. CUDA, NVML and nvidia-smi all describe this one.
#pragma once

#include <functional>
#include <optional>

#include "machine/gpus/driver_release.h"
#include "machine/gpus/gpu.h"

namespace wg::gpus {

constexpr u32 kMostDevices = 16;

// A GPU in a slot of the machine.
struct Card {
  Gpu gpu;
  u32 slot = 0;

  std::array<u8, 16> uuid() const;
  // "GPU-f6490c5e-b53b-53df-87e7-f764dacea4f6".
  std::string uuid_text() const;
  u32 pci_bus() const { return slot + 1; }
  // CUDA gives the domain four digits, and NVML eight.
  std::string pci_address(int domain_digits) const;
  // Empty if the text is no PCI address.
  std::optional<bool> is_at(std::string_view pci_address) const;
  // Cards of one model are joined by all the NVLinks that they have.
  u32 nvlinks_to(const Card& peer) const;
  // Cards of one model can map each other's memory, except GeForce cards over PCIe.
  bool can_reach(const Card& peer) const;
};

// As the user typed them. Each has a variable that carries it to the processes of a run.
struct MachineChoices {
  static constexpr const char *kGpuVariable = "WARPGLASS_GPU", *kDevicesVariable = "WARPGLASS_DEVICES",
                              *kDriverVariable = "WARPGLASS_DRIVER";

  std::optional<std::string> gpu;
  std::optional<std::string> devices;  // A count of that GPU, or a list of GPUs with commas between.
  std::optional<std::string> driver;

  // Those that are not made here come from the variables.
  MachineChoices or_environment() const;
  // The same choices, for a process that may be in another folder.
  MachineChoices with_absolute_paths() const;
};

struct Machine {
  std::vector<Card> cards;
  DriverRelease driver;

  // Without a choice of GPU, it is `fallback`'s, or else the default. Throws BadInput.
  static Machine from(const MachineChoices& choices, const std::function<Gpu()>& fallback = nullptr);

  // The cards that its NVLinks lead to: directly to one, and through switches to more. With none, they are down.
  std::vector<Card> nvlink_peers(const Card& card) const;

  // The cards that a value of CUDA_VISIBLE_DEVICES leaves, in its order; all of them for null. Empty, not an empty
  // list, if it names one twice.
  std::optional<std::vector<Card>> visible(const char* setting) const;
};

}  // namespace wg::gpus
