// Keeps the programs that a process executes in the simulation, whatever environment it gives them.
#pragma once

#include <string>

#include "in_program/inject/auditor/loaded_file.h"

namespace wg::inject {

// Replaces the C library's execve, execveat and fexecve. Its other ways to start a program, from execvp to posix_spawn
// and system, all end in those, by calls that no symbol could divert. `folder` holds the installation's libraries.
// Does nothing outside a command's run, so that a user can leave `warpglass env`.
void follow_exec(const LoadedFile& c_library, const std::string& folder);

}  // namespace wg::inject
