// A cubin as a loader sees it: code, data, kernels and their attributes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "code/binary/elf.h"
#include "code/binary/image.h"

namespace wg::binary {

struct Parameter {
  u32 offset = 0, size = 0;
};

struct KernelInfo {
  std::string name;
  u32 symbol = 0;
  u32 text_section = 0;
  u32 registers = 0;
  u32 barriers = 0;
  u32 stack_bytes = 0;   // No upper bound if the kernel recurses or calls through a pointer.
  u32 shared_bytes = 0;  // The section's size, which from sm_90 starts with the system's reserve.
  u32 parameter_base = 0, parameter_bytes = 0;
  std::vector<Parameter> parameters;
  std::optional<Dim3> max_block, required_block, required_cluster;
  bool needs_cluster = false;
  bool blocks_are_clusters = false;  // A launch's grid counts clusters.
  u32 max_cluster_blocks = 0;
};

// What a section becomes on the device.
struct Placement {
  enum class Space : u8 { kNone, kCode, kGlobal, kConstant, kShared };

  Space space = Space::kNone;
  u32 bank = 0;
  u32 owner = 0;  // The text section of the one kernel that sees it, or 0 for all.
};

class Cubin {
 public:
  // Throws BadInput.
  explicit Cubin(std::string content);
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;

  static Target target_of(const Elf& elf);
  static Placement placement(const Section& section);
  static bool is_managed(const Symbol& symbol) { return (symbol.other & 0x04) != 0; }

  const std::string& content() const { return content_; }
  const Elf& elf() const { return elf_; }
  Target target() const { return target_; }
  // The architecture of the PTX that this was compiled from.
  u32 virtual_sm() const;
  // The toolkit that made it, as in CUDA_VERSION; 0 if it holds no kernel to tell.
  u32 toolkit_version() const;
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const Symbol& symbol(u64 index) const;
  const std::vector<KernelInfo>& kernels() const { return kernels_; }

 private:
  void read_kernels();

  std::string content_;
  Elf elf_;
  Target target_;
  std::vector<Symbol> symbols_;
  std::vector<KernelInfo> kernels_;
};

// Writes `value` into the field that a relocation names. Throws Stop for a type that is not modelled.
void apply_relocation(std::span<u8> section, const Relocation& relocation, u64 value);
// Puts `number` in the operand that a type of relocation names, and returns what was there, both as a listing prints
// them. Empty, with nothing changed, if the type names no address in an instruction.
std::optional<u64> exchange_operand(std::span<u8, 16> instruction, u32 relocation_type, u32 number);

}  // namespace wg::binary
