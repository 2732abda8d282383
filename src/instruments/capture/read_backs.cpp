#include "instruments/capture/read_backs.h"

namespace wg::capture {

void ReadBacks::note_outputs(const records::CapturedLaunch& launch) {
  for (const records::BufferUse& buffer : launch.buffers) {
    if (!buffer.is_output()) continue;
    unread_[buffer.address + buffer.written_begin] = {buffer.address + buffer.written_end, launch.number};
    longest_written_ = std::max(longest_written_, buffer.written_end - buffer.written_begin);
  }
}

void ReadBacks::note_copy(u64 to, u64 from, u64 bytes) {
  auto entry = unread_.lower_bound(from - std::min(from, longest_written_));
  while (from != 0 && entry != unread_.end() && entry->first < from + bytes) {
    const bool is_read = from < entry->second.end;
    if (is_read) sink_.put(records::ReadBack{entry->second.launch});
    entry = is_read ? unread_.erase(entry) : std::next(entry);
  }
  // What is overwritten can no longer be read.
  for (entry = unread_.lower_bound(to); to != 0 && entry != unread_.end() && entry->first < to + bytes;)
    entry = entry->second.end <= to + bytes ? unread_.erase(entry) : std::next(entry);
}

}  // namespace wg::capture
