// The core library's exports. The thin CUDA libraries and the patched static runtimes all come through here.
#include "in_program/api/closed_handles.h"
#include "in_program/api/entry.h"
#include "in_program/api/libraries/entry.h"
#include "in_program/api/runtime_release.h"
#include "in_program/api/unmodelled_calls.h"
#include "records/spool.h"

// Called at a symbol's first call, so one that is not modelled stops the run then.
extern "C" __attribute__((visibility("default"))) void* warpglass_entry_point(const char* symbol) {
  try {
    using namespace wg::api;
    const std::string_view whole = symbol, with_major = whole.substr(0, whole.find('.'));
    if (void* function = entry_point_of_minor_release(whole)) return function;
    if (void* function = find_entry_point(with_major)) return function;
    if (void* function = libraries::find_entry_point(with_major)) return function;
    if (void* function = closed_library_entry_point(whole)) return function;
    if (void* function = unsupported_nvml_call(whole)) return function;
    throw refusal_of_symbol(whole);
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
  return wg::api::find_entry_point(symbol) != nullptr || wg::api::libraries::find_entry_point(symbol) != nullptr;
}
