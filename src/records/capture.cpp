#include "records/capture.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace wg::records {
namespace {

constexpr u64 kChunkBytes = kMiB;

// A file of the store, which gets its name from its content when it is complete.
class StoredFile {
 public:
  StoredFile(const Path& store, std::string_view role)
      : path_(store / text("{}-{}.{}", getpid(), gettid(), role)),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) {}
  StoredFile(const StoredFile&) = delete;
  StoredFile& operator=(const StoredFile&) = delete;
  ~StoredFile() { close(descriptor_); }

  void append(Bytes bytes) {
    key_ = content_key({key_, as_text(bytes)});
    if (descriptor_ < 0 || !write_all(descriptor_, as_text(bytes))) fail();
  }
  std::string finish() const {
    // Renaming over a file makes some file systems write it out at once.
    const Path named = path_.parent_path() / key_;
    if ((access(named.c_str(), F_OK) == 0 ? unlink(path_.c_str()) : rename(path_.c_str(), named.c_str())) != 0) fail();
    return key_;
  }

 private:
  [[noreturn]] void fail() const {
    throw Stop({text("cannot keep a buffer in {}", path_.parent_path().string()), system_error_text(),
                "set TMPDIR to a larger disk, or choose launches with --kernel and --launch-count"});
  }

  Path path_;
  int descriptor_;
  std::string key_;
};

// Calls `visit` with each chunk of a range.
void for_chunks(u64 begin, u64 end, const ReadChunk& read, const std::function<void(std::span<u8>, Bytes)>& visit) {
  std::vector<u8> bytes, written;
  for (u64 at = begin; at < end; at += kChunkBytes) {
    bytes.resize(std::min(kChunkBytes, end - at));
    written.resize(divide_up(bytes.size(), 8));
    read(at, bytes, written);
    visit(bytes, written);
  }
}

}  // namespace

u64 digest_of(Bytes bytes, u64 before) {
  const std::string key = content_key({std::to_string(before), as_text(bytes)});
  return parse_unsigned(std::string_view(key).substr(0, 16), 16).value_or(0) | 1;
}

void keep_output(BufferUse& buffer, const ReadChunk& read, const std::optional<Path>& store, PointerFinder* pointers) {
  const u64 begin = round_down(buffer.written_begin, 8), end = std::min(round_up(buffer.written_end, 8), buffer.size);
  buffer.written_digest = std::to_string(begin);
  u64 offset = begin;
  for_chunks(begin, end, read, [&](std::span<u8> bytes, Bytes written) {
    for (size_t group = 0; group < written.size(); ++group) {
      for (const unsigned index : SetBits(static_cast<u8>(~written[group]))) {
        if (8 * group + index < bytes.size()) bytes[8 * group + index] = 0;
      }
    }
    buffer.written_digest = content_key({buffer.written_digest, as_text(bytes), as_text(written)});
    if (pointers != nullptr && store) pointers->find(bytes, offset, buffer.pointers);
    offset += bytes.size();
  });
  if (!store) return;

  // The other program may write what this one leaves as it was. Only a small part of a large arena is kept alone.
  const bool keeps_all = buffer.size <= std::max(kChunkBytes, 16 * (end - begin));
  buffer.kept_begin = keeps_all ? 0 : begin;
  buffer.kept_end = keeps_all ? buffer.size : end;
  StoredFile content(*store, "content"), mask(*store, "mask");
  for_chunks(buffer.kept_begin, buffer.kept_end, read, [&](Bytes bytes, Bytes written) {
    content.append(bytes);
    mask.append(written);
  });
  buffer.content = content.finish();
  buffer.mask = mask.finish();
}

}  // namespace wg::records
