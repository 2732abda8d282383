#include "in_program/inject/search_paths.h"

namespace wg::inject {

std::vector<SearchItem> search_items(const std::string& folder) {
  std::vector<SearchItem> items{
      {"LD_AUDIT", folder + "/" + std::string(kAuditor)},
      // The auditor needs no search path, but some programs look for libcuda there themselves.
      {"LD_LIBRARY_PATH", folder},
      // With an auditor, the loader sizes static thread-local storage before it has seen the sanitizers' libraries.
      {"GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=1048576"},
      {"PATH", folder + "/bin", "/usr/local/bin:/usr/bin:/bin"},  // For nvidia-smi.
      {"PYTHONPATH", folder + "/python"}};
#ifdef WARPGLASS_SANITIZER_RUNTIME
  items.push_back({"LD_PRELOAD", WARPGLASS_SANITIZER_RUNTIME});
#endif
  return items;
}

}  // namespace wg::inject
