#include "records/origins.h"

#include <set>

namespace wg::records {

// The one floating-point type among its inputs, or else the one type.
Element Origins::type_read_by(const CapturedLaunch& launch) const {
  std::set<Element> floats, integers;
  for (const BufferUse& buffer : launch.buffers) {
    const Origin* origin = buffer.is_input() ? map_.at(buffer.address) : nullptr;
    if (origin == nullptr || origin->type == Element::kUnknown) continue;
    (is_float(origin->type) ? floats : integers).insert(origin->type);
  }
  const std::set<Element>& types = floats.empty() ? integers : floats;
  return types.size() == 1 ? *types.begin() : Element::kUnknown;
}

// A kernel that only moves values says nothing of their type, so they keep the one that they had.
void Origins::note_launch(const CapturedLaunch& launch) {
  const Element moved = type_read_by(launch);
  for (const BufferUse& buffer : launch.buffers) {
    if (!buffer.is_output()) continue;
    const bool only_moves = buffer.stored == Element::kUnknown;
    map_.assign(buffer.address + buffer.written_begin, buffer.address + buffer.written_end,
                {.kind = Origin::Kind::kLaunch,
                 .type = only_moves ? moved : buffer.stored,
                 .may_be_mixed = only_moves || buffer.may_be_mixed,
                 .launch = launch.number,
                 .buffer = buffer.address,
                 .pointer = buffer.pointer});
  }
}

void Origins::note_copy(u64 to, u64 from, u64 bytes) {
  std::vector<OriginRange> ranges;
  append(from, bytes, to, ranges);
  note_write(to, bytes, {.kind = Origin::Kind::kUpload});
  for (OriginRange& range : ranges) {
    range.value.was_copied = true;
    map_.assign(range.begin, range.end, range.value);
  }
}

void Origins::append(u64 address, u64 bytes, u64 at, std::vector<OriginRange>& ranges) const {
  for (const OriginRange& range : map_.within(address, address + bytes)) {
    const u64 begin = range.begin - address + at, end = range.end - address + at;
    if (!ranges.empty() && ranges.back().end == begin && ranges.back().value == range.value) {
      ranges.back().end = end;
    } else {
      ranges.push_back({begin, end, range.value});
    }
  }
}

}  // namespace wg::records
