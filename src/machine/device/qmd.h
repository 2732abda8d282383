// The queue meta data block that describes a launch, in the layouts of NVIDIA's cl*c0qmd.h headers.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "machine/sm/launch.h"

namespace wg::device {

struct Qmd {
  struct Bank {
    u64 address = 0;  // A multiple of 64.
    u32 bytes = 0;    // A multiple of 16; 0 if the bank is not valid.

    bool operator==(const Bank&) const = default;
  };

  Dim3 grid, block, cluster;
  u64 program = 0;
  u32 registers = 0, barriers = 0;
  u32 shared_bytes = 0;  // A multiple of 128.
  u32 local_bytes = 0;   // For each thread; a multiple of 16.
  std::array<Bank, sm::kConstantBanks> banks{};

  static size_t words(u32 version) { return version >= 0x40 ? 96 : 64; }
  std::vector<u32> encode(u32 version) const;
  // Empty if the words say that they are of another version.
  static std::optional<Qmd> decode(std::span<const u32> words, u32 version);

  bool operator==(const Qmd&) const = default;
};

}  // namespace wg::device
