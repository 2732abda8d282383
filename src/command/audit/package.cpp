#include "command/audit/package.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>

#include "support/diagnostic.h"

namespace wg::audit {
namespace {

bool is_zip(Bytes head) { return as_text(head).starts_with("PK\3\4") || as_text(head).starts_with("PK\5\6"); }

// libarchive gives names in the thread's character set, and none for a name that does not fit it.
class Utf8Names {
 public:
  Utf8Names() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() { uselocale(before_); }

 private:
  locale_t before_;
};

}  // namespace

bool Package::has_magic(Bytes head) {
  // gzip, bzip2, xz, zstd, and a Debian package, which would otherwise pass for a static library.
  constexpr std::array<std::string_view, 5> kStarts{"\x1f\x8b\x08", "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd",
                                                    "!<arch>\ndebian-binary"};
  constexpr size_t kTarMagicOffset = 257;
  const std::string_view start = as_text(head);
  if (start.starts_with("BZh") && start.substr(std::min<size_t>(4, start.size()), 6) != "1AY&SY") return false;
  return is_zip(head) || start.substr(std::min(kTarMagicOffset, start.size())).starts_with("ustar") ||
         std::ranges::any_of(kStarts, [&](std::string_view magic) { return start.starts_with(magic); });
}

Package::Package(const binary::FileView& file)
    : file_(file), has_index_(is_zip(file.bytes)), reader_(archive_read_new(), archive_read_free) {
  archive* reader = reader_.get();
  if (has_index_) {
    // Reading by the index, as pip does, refuses a file that was cut short.
    archive_read_support_format_zip_seekable(reader);
  } else {
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_ar,
          archive_read_support_format_raw})
      support(reader);
  }
  // The file is lent a piece at a time, so that each piece's pages can go when the next is asked for.
  archive_read_set_read_callback(reader, [](archive*, void* context, const void** piece) -> la_ssize_t {
    auto& self = *static_cast<Package*>(context);
    self.file_.release(self.lent_);
    self.lent_ = self.file_.bytes.subspan(self.position_, std::min(4 * kMiB, self.file_.bytes.size() - self.position_));
    self.position_ += self.lent_.size();
    *piece = self.lent_.data();
    return static_cast<la_ssize_t>(self.lent_.size());
  });
  archive_read_set_seek_callback(reader, [](archive*, void* context, la_int64_t offset, int whence) -> la_int64_t {
    auto& self = *static_cast<Package*>(context);
    const u64 size = self.file_.bytes.size(), base = whence == SEEK_SET   ? 0
                                                     : whence == SEEK_CUR ? self.position_
                                                                          : size;
    if (base + static_cast<u64>(offset) > size) return ARCHIVE_FATAL;
    return static_cast<la_int64_t>(self.position_ = base + static_cast<u64>(offset));
  });
  archive_read_set_callback_data(reader, this);
  if (archive_read_open1(reader) != ARCHIVE_OK) refuse();
  if (archive_filter_count(reader) > 2) throw_corrupt("package", "it is compressed more than once");
}

void Package::refuse() const {
  const char* problem = archive_error_string(reader_.get());
  const bool lacks_index = has_index_ && archive_format(reader_.get()) == 0;
  throw_corrupt("package", lacks_index          ? "its index, which ends a zip file, is missing"
                           : problem != nullptr ? trim(problem)
                                                : "it does not decompress");
}

std::optional<Package::Member> Package::next() {
  const Utf8Names names;
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) refuse();
    if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW) return Member{};
    const auto size = static_cast<u64>(archive_entry_size(entry));
    // Whatever has content is given out, so that none is unpacked without being counted.
    if (archive_entry_filetype(entry) != AE_IFREG && (size == 0 || has_index_)) continue;
    if (archive_entry_hardlink(entry) != nullptr && size == 0) continue;
    const char* name = archive_entry_pathname(entry);
    return Member{name != nullptr && *name != '\0' ? name : "(a name that is not UTF-8)", size};
  }
}

std::string Package::read(size_t most) {
  std::string piece(most, '\0');
  const la_ssize_t count = archive_read_data(reader_.get(), piece.data(), most);
  if (count < 0) refuse();
  piece.resize(static_cast<size_t>(count));
  return piece;
}

}  // namespace wg::audit
