// What last wrote each byte of the GPU's memory. It gives a result its type and its name, and decides no verdict.
#pragma once

#include "records/capture.h"
#include "support/range_map.h"

namespace wg::records {

struct Origin {
  enum class Kind : u8 { kLaunch, kStandIn, kFill, kUpload };

  Kind kind = Kind::kUpload;
  bool was_copied = false;  // Within the GPU, since it was written.
  Element type = Element::kUnknown;
  bool may_be_mixed = false;  // As BufferUse's.
  u32 process = 0;            // As the spool numbers them. Its reader sets this.
  // The launch's number, and which of its buffers this is.
  u64 launch = 0, buffer = 0;
  u32 pointer = BufferUse::kNoParameter;
  std::string routine;  // Of a stand-in.

  bool is_computed() const { return kind == Kind::kLaunch || kind == Kind::kStandIn; }
  bool operator==(const Origin&) const = default;
  void fields(auto& visit) { visit(kind, was_copied, type, may_be_mixed, launch, buffer, pointer, routine); }
};

using OriginRange = RangeMap<Origin>::Entry;

class Origins {
 public:
  void note_write(u64 address, u64 bytes, const Origin& origin) { map_.assign(address, address + bytes, origin); }
  void note_launch(const CapturedLaunch& launch);
  void note_copy(u64 to, u64 from, u64 bytes);

  // Appends those of a range, as if it began at `at`.
  void append(u64 address, u64 bytes, u64 at, std::vector<OriginRange>& ranges) const;

 private:
  Element type_read_by(const CapturedLaunch& launch) const;

  RangeMap<Origin> map_;
};

}  // namespace wg::records
