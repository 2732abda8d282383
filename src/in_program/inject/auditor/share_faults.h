// The auditor's end of records/fault_watcher.h.
#pragma once

#include "in_program/inject/auditor/loaded_file.h"

namespace wg::inject {

// Replaces `sigaction`, in which every way to set a handler ends. Before glibc 2.34 it does nothing.
void share_faults(const LoadedFile& c_library);

}  // namespace wg::inject
