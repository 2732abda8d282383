// Judges every file of a release, and the libraries that they need.
#pragma once

#include "command/audit/verdict.h"

namespace wg::audit {

// A library that some file needs, and that was not judged.
struct UnjudgedLibrary {
  enum class Why : u8 {
    kChoosesKernels,
    kCompiler,
    kAbsent,    // It was not found, and only a file in a folder or a package needs it.
    kRequired,  // It was not found, and a file that was named needs it.
  };

  std::string needed_by;
  Why why = Why::kAbsent;
};

struct Release {
  // Those with device code, those refused, and each path given that holds no device code at all.
  std::vector<FileAudit> files;
  // The binaries without device code inside folders and packages.
  std::vector<std::string> host_only;
  std::map<std::string, UnjudgedLibrary> unjudged_libraries;  // By name.

  // A file, and those of `files` that it needs.
  std::vector<const FileAudit*> with_libraries(const FileAudit& file) const;
};

// Without `trials`, no PTX is compiled.
Release audit_release(const std::vector<std::string>& paths, const Fleet& fleet,
                      const std::vector<std::string>& excluded = {}, JitTrials* trials = nullptr);

}  // namespace wg::audit
