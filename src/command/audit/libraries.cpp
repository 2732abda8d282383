#include "command/audit/libraries.h"

#include <elf.h>

#include <algorithm>

#include "code/binary/elf.h"
#include "code/binary/libraries.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::audit {
namespace {

std::vector<Path> folders_in(std::string_view list, const Path& origin) {
  std::vector<Path> folders;
  for (const std::string_view entry : split(list, ':')) {
    std::string folder(entry);
    for (const std::string_view variable : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(variable)) folder.replace(0, variable.size(), origin.string());
    }
    folders.emplace_back(folder);
  }
  return folders;
}

// The loader passes over a library for another processor. One that cannot be read is left for the audit to refuse.
bool is_for(const Path& library, u16 machine) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(library, ignored)) return false;
  try {
    const MappedFile file(library.c_str());
    const Bytes bytes = file.bytes();
    if (bytes.size() < sizeof(Elf64_Ehdr) || !as_text(bytes).starts_with(ELFMAG)) return true;
    return binary::Elf::has_magic(bytes) && load<Elf64_Ehdr>(bytes.data()).e_machine == machine;
  } catch (const BadInput&) {
    return true;
  }
}

}  // namespace

LibraryKind kind_of_library(std::string_view name) {
  constexpr std::string_view kHostOnly =
      "libc libm libmvec libdl librt libpthread libutil libresolv libstdc++ libgcc_s libgomp libatomic libgfortran "
      "libcuda libcudart libnvToolsExt libnvtx3interop libcupti libcufile libc10 libc10_cuda libtorch libtorch_cpu "
      "libtorch_python libshm";
  // Wheels add a hash to a name, as in libcudart-9335f6a2.so.12.
  const std::string_view file = name.substr(name.rfind('/') + 1), stem = file.substr(0, file.find_first_of(".-"));
  const auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
  };
  if (std::ranges::count(split(kHostOnly, ' '), stem) != 0) return LibraryKind::kHostOnly;
  if (starts_with_any({"ld-linux", "libpython3", "libnvidia-"})) return LibraryKind::kHostOnly;
  if (starts_with_any({"libnvrtc", "libnvJitLink", "libnvvm"})) return LibraryKind::kCompiler;
  const bool chooses = binary::is_closed_library(file) || starts_with_any({"libnccl", "libnvshmem", "libtorch_"});
  return chooses ? LibraryKind::kChoosesKernels : LibraryKind::kOrdinary;
}

SearchPaths SearchPaths::of(const Path& binary, const binary::Linkage& linkage, const SearchPaths& of_loader) {
  // A program's origin is where its links lead, and a library's is where it was found.
  std::error_code ignored;
  const Path located = linkage.is_program ? std::filesystem::canonical(binary, ignored) : binary;
  const Path origin = located.has_parent_path() ? located.parent_path() : ".";
  SearchPaths paths{.runpath = folders_in(linkage.runpath, origin)};
  if (linkage.runpath.empty()) paths.rpath = folders_in(linkage.rpath, origin);
  paths.rpath.insert(paths.rpath.end(), of_loader.rpath.begin(), of_loader.rpath.end());
  return paths;
}

std::optional<Path> LibraryFinder::find(const std::string& name, const SearchPaths& paths, u16 machine) {
  if (name.find('/') != std::string::npos) return is_for(name, machine) ? std::optional<Path>(name) : std::nullopt;
  std::vector<Path> folders = paths.runpath.empty() ? paths.rpath : std::vector<Path>();
  for (const Path& folder : folders_in(environment("LD_LIBRARY_PATH").value_or(""), ".")) folders.push_back(folder);
  folders.insert(folders.end(), paths.runpath.begin(), paths.runpath.end());
  for (const Path& folder : folders) {
    if (is_for(folder / name, machine)) return folder / name;
  }
  for (auto [entry, end] = registered().equal_range(name); entry != end; ++entry) {
    if (is_for(entry->second, machine)) return entry->second;
  }
  return std::nullopt;
}

// ldconfig prints the loader's cache as "libz.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libz.so.1".
const std::multimap<std::string, Path>& LibraryFinder::registered() {
  constexpr const char* kLdconfig = "/sbin/ldconfig";
  constexpr std::string_view kArrow = " => ";
  if (registered_) return *registered_;
  std::multimap<std::string, Path>& libraries = registered_.emplace();
  const std::string listing = is_executable(kLdconfig) ? run_tool({kLdconfig, "-p"}).output : "";
  for (const std::string_view line : split(listing, '\n')) {
    const size_t arrow = line.find(kArrow);
    if (arrow != std::string_view::npos)
      libraries.emplace(trim(line.substr(0, line.find(" ("))), line.substr(arrow + kArrow.size()));
  }
  return libraries;
}

}  // namespace wg::audit
