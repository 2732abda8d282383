// The core library's only export. The thin CUDA libraries and the patched static runtimes all come through here.
#include "api/entry.h"
#include "records/spool.h"

// Called at a symbol's first call, so one that is not modelled stops the run then.
extern "C" __attribute__((visibility("default"))) void* warpglass_entry_point(const char* symbol) {
  void* function = wg::api::find_entry_point(symbol);
  if (function == nullptr)
    wg::records::stop_process(wg::not_modelled(wg::text("the API call {}", symbol)).diagnostic());
  return function;
}
