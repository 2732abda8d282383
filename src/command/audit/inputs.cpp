#include "command/audit/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "code/binary/elf.h"
#include "code/binary/libraries.h"
#include "code/listing/names.h"
#include "command/audit/package.h"
#include "support/current_work.h"
#include "support/files.h"

namespace wg::audit {
namespace {

constexpr size_t kHeadBytes = 16 * kKiB;

bool promises_code(std::string_view path) {
  constexpr std::array<std::string_view, 12> kEndings{".so",  ".a",     ".o",   ".cubin",   ".fatbin",  ".ptx",
                                                      ".whl", ".conda", ".tgz", ".tar.bz2", ".tar.zst", ".tar.gz"};
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  if (name.starts_with("._")) return false;  // macOS keeps a file's attributes in such a twin.
  const size_t version = name.find(".so.");
  return (version != std::string::npos && name.find_first_not_of("0123456789.", version + 3) == std::string::npos) ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// libc.so and its like are scripts for the linker. A library for macOS and Clang's bitcode hold no code for us.
bool is_harmless(std::string_view head) {
  const auto holds = [&](std::string_view words) { return head.find(words) != std::string_view::npos; };
  return head.starts_with("\xcf\xfa\xed\xfe") || head.starts_with("\xca\xfe\xba\xbe") ||
         (!holds(std::string_view("\0", 1)) && (holds("GROUP") || holds("INPUT")));
}

BadInput unknown_kind(std::string_view head) {
  return BadInput({"it is not a kind of file that holds device code",
                   head.empty() ? "it is empty"
                   : head.starts_with("version https://git-lfs")
                       ? "it is a pointer of Git LFS, which has not fetched the file"
                       : "it starts as no ELF file, static library, fat binary, PTX or package does",
                   "give the file that the build made, or copy it again"});
}

// A member's content. A large one goes to a file, whose pages need not all be in memory.
class Extracted {
 public:
  Extracted(Package& package, std::string head, u64 paid_for, Budget& budget) : memory_(std::move(head)) {
    constexpr u64 kLargestInMemory = 16 * kMiB;
    u64 size = memory_.size();
    for (std::string piece; !(piece = package.read(256 * kKiB)).empty();) {
      size += piece.size();
      if (size > paid_for) budget.take(piece.size());
      memory_ += piece;
      if (memory_.size() > kLargestInMemory) spill();
    }
    if (!folder_) return;
    spill();
    mapping_.emplace(path().c_str());
    folder_.reset();  // The mapping outlives the name, so an interrupted audit leaves nothing behind from here on.
  }

  binary::FileView view() const { return {mapping_ ? mapping_->bytes() : as_bytes(memory_), mapping_.has_value()}; }

 private:
  Path path() { return (folder_ ? *folder_ : folder_.emplace()).path() / "member"; }

  void spill() {
    const int descriptor = open(path().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const std::string problem = descriptor >= 0 && write_all(descriptor, memory_) ? "" : system_error_text();
    if (descriptor >= 0) close(descriptor);
    if (!problem.empty()) throw BadInput({"it cannot be unpacked", problem, "set TMPDIR to a folder with more room"});
    memory_.clear();
  }

  std::string memory_;
  std::optional<ScratchFolder> folder_;
  std::optional<MappedFile> mapping_;
};

class Walk {
 public:
  explicit Walk(const InputVisitor& visitor) : visitor_(visitor) {}

  void visit_root(const Path& root) {
    guarded(root, [&] { visit_path(root, true); });
    // Links come last, so that a library is reported under its real name.
    while (!links_.empty()) {
      for (const Path& link : std::exchange(links_, {})) guarded(link, [&] { visit_path(link, false); });
    }
  }

 private:
  void guarded(const std::string& path, const std::function<void()>& step) const {
    try {
      step();
    } catch (const BadInput& error) {
      visitor_.on_refusal(path, error.diagnostic());
    }
  }

  bool is_excluded(const std::string& path) const {
    return std::ranges::any_of(visitor_.excluded, [&](const std::string& pattern) {
      return listing::matches_path(pattern, path) || listing::matches_path(pattern + "/*", path);
    });
  }

  void visit_path(const Path& path, bool is_named) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (exists && !seen_.emplace(status.st_dev, status.st_ino).second) return;
    if (exists && S_ISDIR(status.st_mode)) return visit_folder(path);
    if (!is_named && !(exists ? S_ISREG(status.st_mode) : errno == EACCES || promises_code(path.string()))) return;
    const MappedFile file(path.c_str());
    Budget budget(file.bytes().size());
    std::error_code ignored;
    const bool is_closed = binary::is_closed_library(std::filesystem::canonical(path, ignored).string());
    const Input input{path, {file.bytes(), true}, budget, is_closed || binary::is_closed_library(path.string())};
    if (is_wanted(input.path, file.bytes().first(std::min(file.bytes().size(), kHeadBytes)), is_named)) visit(input, 0);
  }

  void visit_folder(const Path& folder) {
    std::error_code error;
    std::set<Path> entries;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
      entries.insert(*entry);
    if (error) throw BadInput({"the folder cannot be listed", error.message(), "check its permissions"});
    for (const Path& entry : entries) {
      if (is_excluded(entry)) continue;
      if (std::filesystem::is_symlink(entry, error)) {
        links_.push_back(entry);
      } else {
        guarded(entry, [&] { visit_path(entry, false); });
      }
    }
  }

  static bool is_wanted(const std::string& path, Bytes head, bool is_named) {
    if (binary::may_hold_device_code(head) || Package::has_magic(head)) return true;
    if (is_named || (promises_code(path) && !is_harmless(as_text(head)))) throw unknown_kind(as_text(head));
    return false;
  }

  void visit(const Input& input, u32 depth) {
    const bool is_package = !binary::Elf::has_magic(input.file.bytes) && Package::has_magic(input.file.bytes);
    describe_work("reading " + input.path);
    if (!is_package) return visitor_.on_file(input);
    if (depth == kDeepestNesting) {
      throw BadInput({"it is nested too deeply", text("packages may lie in each other {} deep", kDeepestNesting),
                      "unpack the outer ones"});
    }
    Package package(input.file);
    while (const std::optional<Package::Member> member = package.next()) {
      const std::string path = member->name.empty() ? input.path : text("{}!/{}", input.path, member->name);
      if (package.has_index() && is_excluded(path)) continue;
      std::optional<Extracted> content;
      const auto extract = [&] {
        constexpr u64 kHeaderBytes = 512;
        input.budget.take(std::max(member->size.value_or(kHeadBytes), kHeaderBytes));
        if (is_excluded(path)) return;
        std::string head = package.read(kHeadBytes);
        bool wanted = false;
        guarded(path, [&] { wanted = is_wanted(path, as_bytes(head), false); });
        if (wanted) content.emplace(package, std::move(head), member->size.value_or(kHeadBytes), input.budget);
      };
      // Without an index, nothing can be read after a member that cannot.
      package.has_index() ? guarded(path, extract) : extract();
      if (!content) continue;
      const Input inner{path, content->view(), input.budget, binary::is_closed_library(path)};
      guarded(path, [&] { visit(inner, depth + 1); });
    }
  }

  const InputVisitor& visitor_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::vector<Path> links_;
};

}  // namespace

void visit_inputs(const std::string& path, const InputVisitor& visitor) { Walk(visitor).visit_root(path); }

}  // namespace wg::audit
