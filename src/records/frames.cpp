#include "records/frames.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <set>

namespace wg::records {
namespace {

constexpr size_t kHeaderBytes = sizeof(u32) + sizeof(Topic) + sizeof(u64);

// Reports trust what a frame holds, and one thread's frame may follow part of another's when the disk fills.
u64 checksum(Topic topic, std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), static_cast<u64>(topic)); }

// Returns the bytes that are left after the last whole one.
size_t visit_each(std::string_view rest, u32 process, const std::function<void(const Frame&)>& visit) {
  while (rest.size() >= kHeaderBytes) {
    Unpacker header(rest);
    const size_t size = header.next<u32>();
    const auto topic = header.next<Topic>();
    const std::string_view bytes = rest.substr(kHeaderBytes, size);
    if (bytes.size() != size || header.next<u64>() != checksum(topic, bytes)) break;
    visit({process, topic, bytes});
    rest.remove_prefix(kHeaderBytes + size);
  }
  return rest.size();
}

}  // namespace

std::string framed(Topic topic, std::string_view bytes) {
  Packer header;
  header(static_cast<u32>(bytes.size()), topic, checksum(topic, bytes));
  return header.bytes() + std::string(bytes);
}

bool read_frames(const Path& spool, const std::function<void(const Frame&)>& visit) {
  Bookmark start;
  return read_frames(spool, start, visit);
}

bool read_frames(const Path& spool, Bookmark& bookmark, const std::function<void(const Frame&)>& visit) {
  std::set<Path> files;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(spool, error)) {
    const bool is_wanted = file.path().extension() == kFramesExtension && bookmark.covers(file);
    if (is_wanted && file.file_size(error) > bookmark.offset_in(file)) files.insert(file);
  }

  u32 process = 0;
  bool all_whole = true;
  for (const Path& path : files) {
    const MappedFile file(path.c_str());
    const std::string_view content = as_text(file.bytes());
    u64& offset = bookmark.offset_in(path);
    const size_t left = visit_each(content.substr(std::min<u64>(offset, content.size())), process++, visit);
    offset = content.size() - left;
    all_whole = all_whole && left == 0;
  }
  return all_whole;
}

std::string read_blob(const Path& spool, const std::string& name) {
  return name.empty() ? "" : read_file(spool / Path(name).filename()).value_or("");
}

}  // namespace wg::records
