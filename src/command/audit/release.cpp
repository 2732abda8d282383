#include "command/audit/release.h"

#include <algorithm>
#include <deque>

#include "code/listing/names.h"
#include "command/audit/libraries.h"

namespace wg::audit {
namespace {

using Why = UnjudgedLibrary::Why;

// A program or a shared library.
struct Binary {
  std::string path;
  Path real_path;  // Empty in a package.
  binary::Linkage linkage;
  SearchPaths search;
  std::optional<size_t> file;  // In Release::files.
  std::vector<size_t> needs;   // Other binaries.
  std::vector<std::string> missing;
};

Path real_path_of(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

class ReleaseReader {
 public:
  ReleaseReader(const Fleet& fleet, const std::vector<std::string>& excluded, JitTrials* trials)
      : fleet_(fleet), excluded_(excluded), trials_(trials) {}

  Release read(const std::vector<std::string>& paths) && {
    for (const std::string& path : paths) read_named(path);
    is_following_ = true;
    // The list grows as libraries are found.
    for (size_t index = 0; index < binaries_.size(); ++index) follow(index);
    for (size_t index = 0; index < binaries_.size(); ++index)
      gather_needs(index, std::ranges::count(paths, binaries_[index].path) != 0);
    return std::move(release_);
  }

 private:
  void read_named(const std::string& path) {
    const size_t files = release_.files.size(), hosts = release_.host_only.size();
    visit(path);
    if (release_.files.size() != files) return;
    if (release_.host_only.size() == hosts + 1 && release_.host_only.back() == path) {
      release_.host_only.pop_back();
      if (!binaries_.empty() && binaries_.back().path == path) binaries_.back().file = files;
    }
    release_.files.push_back({.path = path});
  }

  void visit(const std::string& path) {
    const auto on_refusal = [&](const std::string& refused, const Diagnostic& problem) {
      release_.files.push_back({.path = refused, .refusal = problem});
    };
    visit_inputs(path, {[&](const Input& input) { read_file(input); }, on_refusal, excluded_});
  }

  void read_file(const Input& input) {
    const binary::DeviceCode code = binary::find_device_code(input.file);
    const Inventory inventory = take_inventory(input, code);
    const std::optional<binary::Linkage> linkage = binary::read_linkage(input.file.bytes);
    const bool closed = is_closed(input, code);
    const TryJit try_jit = [&](size_t module, size_t image, binary::Target target) -> JitTrial {
      if (closed) return {.why_untried = "as it is in a closed library"};
      const bool is_relocatable = code.modules[module].use == binary::Module::Use::kRelocatable;
      return trials_->attempt(code.modules[module].images[image].unpack(), target, is_relocatable);
    };
    FileAudit file = judge(input.path, inventory, fleet_, trials_ != nullptr ? try_jit : nullptr);
    file.is_closed = closed;
    file.is_library = linkage && !linkage->is_program;
    const bool has_device_code = !file.groups.empty() || file.modules_of_lto_ir != 0;
    if (linkage) {
      binaries_.push_back(
          {input.path, real_path_of(input.path), *linkage, SearchPaths::of(input.path, *linkage, of_loader_)});
      if (has_device_code) binaries_.back().file = release_.files.size();
    }
    if (has_device_code) {
      release_.files.push_back(std::move(file));
    } else if (!is_following_) {
      release_.host_only.push_back(input.path);
    }
  }

  bool is_excluded(const std::string& path) const {
    return std::ranges::any_of(excluded_, [&](const std::string& pattern) {
      return listing::matches_path(pattern, path) || listing::matches_path(pattern + "/*", path);
    });
  }

  template <class Predicate>
  std::optional<size_t> find_binary(Predicate is_wanted) const {
    const auto found = std::ranges::find_if(binaries_, is_wanted);
    return found == binaries_.end() ? std::nullopt : std::optional<size_t>(found - binaries_.begin());
  }

  // Reads it, unless it has been read. Empty if it was refused.
  std::optional<size_t> binary_at(const Path& path, const Binary& loader) {
    const Path real = real_path_of(path);
    const auto is_there = [&](const Binary& binary) { return binary.real_path == real; };
    if (!find_binary(is_there) && followed_.insert(real).second) {
      of_loader_ = loader.search;
      visit(path);
    }
    return find_binary(is_there);
  }

  void follow(size_t index) {
    Binary& binary = binaries_[index];
    for (const std::string& name : binary.linkage.needed) {
      const LibraryKind kind = kind_of_library(name);
      if (kind == LibraryKind::kHostOnly || is_excluded(name)) continue;
      // A library that is part of the release need not be installed yet.
      std::optional<size_t> needed = find_binary(
          [&](const Binary& other) { return other.linkage.soname == name || Path(other.path).filename() == name; });
      const bool is_looked_for = kind == LibraryKind::kOrdinary && !binary.real_path.empty();
      const std::optional<Path> installed =
          is_looked_for ? finder_.find(name, binary.search, binary.linkage.machine) : std::nullopt;
      if (installed && is_excluded(*installed)) continue;
      if (installed) needed = binary_at(*installed, binary);
      if (needed) binary.needs.push_back(*needed);
      if (kind == LibraryKind::kCompiler) {
        release_.unjudged_libraries.try_emplace(name, binary.path, Why::kCompiler);
      } else if (!needed && kind == LibraryKind::kChoosesKernels) {
        release_.unjudged_libraries.try_emplace(name, binary.path, Why::kChoosesKernels);
      } else if (!needed && !installed) {
        release_.unjudged_libraries.try_emplace(name, binary.path, Why::kAbsent);
        binary.missing.push_back(name);
      }
    }
  }

  void gather_needs(size_t root, bool is_named) {
    const std::optional<size_t> file = binaries_[root].file;
    if (!file) return;
    std::vector<size_t> reached{root};
    for (size_t at = 0; at < reached.size(); ++at) {
      const Binary& binary = binaries_[reached[at]];
      if (at != 0 && binary.file) release_.files[*file].libraries.push_back(*binary.file);
      for (const std::string& name : binary.missing) {
        if (is_named) release_.unjudged_libraries[name] = {binary.path, Why::kRequired};
      }
      for (const size_t needed : binary.needs) {
        if (std::ranges::count(reached, needed) == 0) reached.push_back(needed);
      }
    }
  }

  const Fleet& fleet_;
  const std::vector<std::string>& excluded_;
  JitTrials* trials_;
  Release release_;
  std::deque<Binary> binaries_;
  LibraryFinder finder_;
  std::set<Path> followed_;
  SearchPaths of_loader_;  // Those of the binary whose library is being read.
  bool is_following_ = false;
};

}  // namespace

std::vector<const FileAudit*> Release::with_libraries(const FileAudit& file) const {
  std::vector<const FileAudit*> all{&file};
  for (const size_t library : file.libraries) all.push_back(&files[library]);
  return all;
}

Release audit_release(const std::vector<std::string>& paths, const Fleet& fleet,
                      const std::vector<std::string>& excluded, JitTrials* trials) {
  return ReleaseReader(fleet, excluded, trials).read(paths);
}

}  // namespace wg::audit
