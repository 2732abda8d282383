// The changes that a file needs as it is loaded, so that its calls of CUDA reach the core.
#pragma once

#include "in_program/inject/auditor/loaded_file.h"
#include "in_program/inject/auditor/static_runtime.h"

namespace wg::inject {

// Points a static runtime's entry points at ours. If the host refuses, the runtime stays as it is, and stops the run
// by name when it is first used.
void redirect(const LoadedFile& file, const std::vector<EntryPoint>& entry_points);

// Gives the file the functions that it imports from CUDA's libraries and ours lack, such as a later release's. So it
// loads, and such a function stops the run only if it is called. `name` is the loader's for the file.
void supply_unknown_imports(const LoadedFile& file, std::string_view name);

// Has the core make a closed library's handles, and take every call that is given one. See binary/closed_handles.h.
void divert_handles(const LoadedFile& library);

}  // namespace wg::inject
