// The LD_AUDIT library. The loader shows it every file before that file's constructors run, and every library that it
// is about to look for. It patches static runtimes, and swaps NVIDIA's shared libraries for ours.
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <string>

#include "code/binary/libraries.h"
#include "in_program/inject/auditor/follow_exec.h"
#include "in_program/inject/auditor/patch.h"
#include "in_program/inject/auditor/share_faults.h"
#include "records/settings.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::inject {
namespace {

const std::string& own_folder() {
  static const std::string* const folder = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(own_folder), &self);
    const std::string_view path = self.dli_fname;
    return new std::string(path.substr(0, path.rfind('/') + 1));
  }();
  return *folder;
}

// Of our files for CUDA 12 and 13, the one with the same number. A name with no number means the newer.
std::string_view with_number_of(std::string_view name, std::string_view older, std::string_view newer) {
  if (name.ends_with(".so")) return newer;
  for (const std::string_view ours : {newer, older}) {
    if (name.find(ours.substr(ours.find(".so."))) != std::string_view::npos) return ours;
  }
  return {};
}

// Empty if there is none. Wheels rename what they bundle, as in libcudart-09529672.so.13.
std::string_view replacement_for(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name == "libcuda.so" || name.starts_with("libcuda.so.")) return "libcuda.so.1";
  if (name == "libnvidia-ml.so" || name.starts_with("libnvidia-ml.so.")) return "libnvidia-ml.so.1";
  const std::string_view stem = name.substr(0, std::min(name.find('-'), name.find(".so")));
  if (stem == "libcudart") return with_number_of(name, "libcudart.so.12", "libcudart.so.13");
  const binary::Library* library = binary::library_of_file(name);
  if (library == nullptr || library->file != stem || library->newer_file.empty()) return {};
  return with_number_of(name, library->older_file, library->newer_file);
}

void patch(const link_map& object) noexcept {
  const std::string_view name = object.l_name;
  const bool is_program = name.empty();
  if (!is_program && (name.find('/') == std::string_view::npos || name.starts_with(own_folder()))) return;
  // When the loader itself was run as the program, /proc/self/exe is the loader.
  const char* path = !is_program               ? object.l_name
                     : getauxval(AT_BASE) != 0 ? "/proc/self/exe"
                                               : pointer_to<const char>(getauxval(AT_EXECFN));
  try {
    const LoadedFile file(path, object.l_addr);
    if (name.ends_with("/libc.so.6")) {
      share_faults(file);
      return follow_exec(file, own_folder().substr(0, own_folder().size() - 1));
    }
    supply_unknown_imports(file, name);
    if (binary::is_closed_library(name)) {
      divert_handles(file);
    } else {
      redirect(file, find_entry_points(file, environment(records::kRuntimeArchivesVariable).value_or("")));
    }
  } catch (const std::exception&) {
    // A file that cannot be read stays as it is. If it holds a runtime, that stops the run by name when it is used.
  }
}

}  // namespace
}  // namespace wg::inject

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return std::min<unsigned>(version, LAV_CURRENT); }

unsigned la_objopen(link_map* object, Lmid_t /*name_space*/, uintptr_t* /*cookie*/) {
  wg::inject::patch(*object);
  return 0;
}

// This comes before RPATH and LD_LIBRARY_PATH, and sees full paths too. The loader holds a lock while it calls.
char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  static auto* const path = new std::string;
  const std::string_view replacement = flag == LA_SER_ORIG ? wg::inject::replacement_for(name) : "";
  if (replacement.empty()) return const_cast<char*>(name);
  *path = wg::inject::own_folder() + std::string(replacement);
  return path->data();
}
}
#pragma GCC visibility pop
