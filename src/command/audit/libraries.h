// Finds the libraries that a binary needs where the dynamic loader would, without running anything of it.
#pragma once

#include <map>

#include "code/binary/linkage.h"
#include "support/files.h"

namespace wg::audit {

enum class LibraryKind : u8 {
  kOrdinary,
  kHostOnly,        // The system's, the driver's or the runtime's.
  kChoosesKernels,  // It holds many kernels that fail on each GPU, and never calls them there.
  kCompiler,        // The program makes device code as it runs.
};

LibraryKind kind_of_library(std::string_view name);

// Where one binary looks for libraries, besides where every binary does.
struct SearchPaths {
  std::vector<Path> rpath, runpath;

  // A binary's RPATH also serves the libraries that it loads, and its RUNPATH does not.
  static SearchPaths of(const Path& binary, const binary::Linkage& linkage, const SearchPaths& of_loader);
};

class LibraryFinder {
 public:
  std::optional<Path> find(const std::string& name, const SearchPaths& paths, u16 machine);

 private:
  const std::multimap<std::string, Path>& registered();

  std::optional<std::multimap<std::string, Path>> registered_;
};

}  // namespace wg::audit
