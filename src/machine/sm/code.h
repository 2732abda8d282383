// The machine code of one module, decoded a function at a time.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "code/binary/elf.h"
#include "code/binary/image.h"
#include "machine/hooks/dispatch.h"
#include "machine/sm/op.h"
#include "machine/sm/pages.h"

namespace wg::sm {

// What handlers do not need.
struct OpDetail {
  sass::Instruction instruction;
  hooks::Effects effects;
  std::string refusal;  // Why it is not modelled; empty if it is.
  std::shared_ptr<const void> kept;
};

struct Function {
  std::string name;
  u64 offset = 0, size = 0;
};

// Adds a `.text` section to the end of an image, padded as Code needs. Throws BadInput if it is corrupt.
Function append_function(std::string& image, const binary::Section& section);

class Listings;

// A program counter is the index of an instruction in the module.
class Code {
 public:
  // Functions start on this boundary, with a gap between them that catches code running off an end.
  static constexpr u64 kAlignment = 128;

  // `bytes` is the relocated code that the device holds at `address`; `functions` are in order of offset.
  // `cubin` supplies source lines, and must outlive this. `relocations` were applied, at offsets into `bytes`.
  Code(u64 address, std::string bytes, std::vector<Function> functions, binary::Target target, std::string_view cubin,
       std::span<const binary::Relocation> relocations = {});
  ~Code();

  u32 sm() const { return target_.sm; }
  std::string_view cubin() const { return cubin_; }
  bool contains(u64 address) const { return address - address_ < bytes_.size(); }
  u64 address_of(u32 pc) const { return address_ + u64{pc} * 16; }
  // If it allocates tensor memory: where in shared memory its blocks have the mbarrier by which a pair agrees.
  std::optional<u32> allocator_mbarrier() const { return allocator_mbarrier_; }
  const std::vector<Function>& functions() const { return functions_; }
  const Function& function_at(u32 pc) const { return functions_[index_at(pc)]; }

  // The instruction at an address, with its function decoded. Empty if no instruction starts there. Throws Stop if
  // nvdisasm fails.
  std::optional<u32> enter(u64 address);
  // Enters one of `functions()` by its address, unless that needs nvdisasm. Then it returns false, and the function
  // joins the next run. Throws Stop if there is no nvdisasm.
  bool try_to_enter(u64 address);
  // Whether one of `functions()` has been entered. Until then, another thread may be halfway through its ops.
  bool is_decoded(const Function& function) const {
    return decoded_[static_cast<size_t>(&function - functions_.data())].load(std::memory_order_acquire);
  }
  // Of a function that has been entered. gangs.h says what it means.
  bool suits_gangs(u32 pc) const { return suits_gangs_[index_at(pc)] != 0; }
  // Valid in functions that have been entered.
  const Op* ops() const { return reinterpret_cast<const Op*>(ops_.data()); }

  // "0x01a0 of vadd", with the source line if the module has lines. It may run nvdisasm.
  std::string describe(u32 pc) const;

 private:
  size_t index_at(u32 pc) const;
  void decode(size_t index);

  u64 address_;
  std::string bytes_;
  std::vector<Function> functions_;
  binary::Target target_;
  std::string_view cubin_;
  std::optional<u32> allocator_mbarrier_;
  Pages ops_;
  std::vector<std::atomic<bool>> decoded_;
  std::vector<u8> suits_gangs_;
  std::unique_ptr<Listings> listings_;

  std::mutex mutex_;  // Guards decoding.
  std::deque<OpDetail> details_;
};

}  // namespace wg::sm
