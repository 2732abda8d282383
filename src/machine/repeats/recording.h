// A launch as a function: wherever memory holds these inputs, it leaves these outputs and does this work.
#pragma once

#include "machine/repeats/patch.h"
#include "machine/sm/launch.h"

namespace wg::repeats {

struct Recording {
  struct Page {
    u64 address = 0;
    std::vector<Patch> inputs, outputs;
    // The seal under which the page was last found to hold both. While that lasts, there is nothing to compare or
    // write.
    u64 settled = 0;
  };

  // Writes the outputs and returns true, if `launch` finds the inputs and may reach every page. Otherwise it changes no
  // memory. Nothing else may be running.
  bool replay(const sm::Launch& launch);
  // What it costs the host.
  u64 bytes() const;

  std::vector<Page> pages;
  std::array<std::vector<u8>, sm::kConstantBanks> banks;  // Bank 0 is part of the launch's identity instead.
  hooks::Work work;
};

// The driver's table of textures is the only host memory that a recorded launch may read.
bool is_in_texture_pool(const sm::Launch& launch, u64 address);

// Seals a page. A page of the texture pool cannot be sealed: it gets the stamp 0, and the right to read.
std::optional<memory::AddressSpace::Seal> open_page(const sm::Launch& launch, u64 page);

}  // namespace wg::repeats
