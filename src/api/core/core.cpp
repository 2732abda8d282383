// The core library's exports. The thin CUDA libraries and the patched static runtimes all come through here.
#include "api/entry.h"
#include "records/spool.h"

// Called at a symbol's first call, so one that is not modelled stops the run then.
extern "C" __attribute__((visibility("default"))) void* warpglass_entry_point(const char* symbol) {
  try {
    if (void* function = wg::api::find_entry_point(symbol)) return function;
    const std::vector<std::string_view> parts = wg::split(symbol, '/');
    if (parts[0].starts_with("cublas")) {
      throw wg::Stop({wg::text("the cuBLAS call {} is not modelled", parts[0]),
                      "NVIDIA's cuBLAS is never simulated, and warpglass has no stand-in for this call",
                      "use a routine of cublas_v2.h or cublasLt.h that docs/cublas.md lists, or run on a real GPU"});
    }
    throw wg::not_modelled(
        wg::text("the API call {}{}", parts[0], parts.size() > 1 ? wg::text(" of CUDA {}", parts[1]) : ""));
  } catch (const wg::Failure& failure) {
    wg::records::stop_process(failure.diagnostic());
  }
}

// For the hooks in python/site.
extern "C" __attribute__((visibility("default"))) void warpglass_notice(const char* what, const char* cause,
                                                                        const char* remedy) {
  wg::records::append(wg::records::Record::Kind::kNotice, {what, cause, remedy});
}
extern "C" __attribute__((visibility("default"))) void warpglass_stop(const char* what, const char* cause,
                                                                      const char* remedy) {
  wg::records::stop_process({what, cause, remedy});
}

// For the table of coverage in the docs.
extern "C" __attribute__((visibility("default"))) bool warpglass_is_modelled(const char* symbol) {
  return wg::api::find_entry_point(symbol) != nullptr;
}
