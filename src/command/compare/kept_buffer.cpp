#include "command/compare/kept_buffer.h"

#include "support/diagnostic.h"

namespace wg::compare {
namespace {

void read(std::ifstream& file, u64 offset, u8* to, u64 size) {
  file.seekg(static_cast<std::streamoff>(offset));
  if (file.read(reinterpret_cast<char*>(to), static_cast<std::streamsize>(size))) return;
  throw Stop({"cannot read a buffer back", "its file has gone, or is too short",
              "set TMPDIR to a folder that nothing cleans"});
}

}  // namespace

KeptBuffer::KeptBuffer(const Path& store, const records::BufferUse* use) {
  if (use == nullptr) return;
  begin_ = use->kept_begin;
  end_ = use->kept_end;
  is_fetched_ = use->is_fetched;
  content_.open(store / use->content, std::ios::binary);
  mask_.open(store / use->mask, std::ios::binary);
}

void KeptBuffer::load(u64 offset, u64 size) {
  bytes.assign(size, 0);
  written.assign(size / 8, 0);
  const u64 first = std::max(offset, begin_), last = std::min(offset + size, end_);
  if (first >= last) return;
  read(content_, first - begin_, &bytes[first - offset], last - first);
  read(mask_, (first - begin_) / 8, &written[(first - offset) / 8], divide_up(last - first, 8));
}

}  // namespace wg::compare
