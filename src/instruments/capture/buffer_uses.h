// Which bytes of which buffers one launch reads and writes.
#pragma once

#include <cstdlib>
#include <map>

#include "instruments/capture/submission.h"
#include "machine/hooks/dispatch.h"

namespace wg::capture {

class BufferUses {
 public:
  // What the instruction that writes suggests.
  struct Hint {
    records::Element element = records::Element::kUnknown;
    bool is_float_atomic = false;
  };

  explicit BufferUses(const Submission& submission);

  // Comes before the access. What lies outside every allocation is ignored.
  void touch(hooks::AccessKind kind, u64 address, u64 bytes, Hint hint);

  // Whether a byte was written twice, or both read and written.
  bool has_overlap() const { return has_overlap_; }
  // Whether the eight bytes of the parameters at `offset` are an address.
  bool is_pointer(u32 offset) const;
  // In the order of their addresses. Throws Stop.
  std::vector<records::BufferUse> finish(const std::optional<Path>& store);

 private:
  struct Free {
    void operator()(u8* bits) const { std::free(bits); }
  };
  // A bit for each byte, from calloc: pages that stay zero cost nothing.
  using Bits = std::unique_ptr<u8[], Free>;
  struct Buffer {
    records::BufferUse use;
    Bits read, written;
    u64 bytes_read = 0, bytes_written = 0;
  };

  std::optional<Extent> allocation_at(u64 address) const { return submission_.allocations->allocation_at(address); }
  Buffer* buffer_at(u64 address);
  u64 digest_of_input(const records::BufferUse& use) const;
  void read(Buffer& buffer, u64 offset, u64 bytes);
  void write(Buffer& buffer, u64 offset, u64 bytes);

  const Submission& submission_;
  std::map<u64, records::BufferUse> starts_;  // Where parameters point and variables start.
  std::map<u64, Buffer> buffers_;
  Buffer* latest_ = nullptr;
  bool has_overlap_ = false;
};

}  // namespace wg::capture
