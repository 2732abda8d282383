// Words that the terminal and the editor share.
#pragma once

#include "command/debugger/session/debugger.h"

namespace wg::debugger {

// "(1,0,0)", as cuda-gdb writes it.
std::string word_position(Dim3 position);
// "block (1,0,0) thread (7,0,0)".
std::string word_thread(const wire::Thread& thread, const wire::Launch& launch);
// Without the template arguments of a name that they make too long.
std::string short_name(const std::string& symbol);
// Empty if the file has gone.
std::string source_text(Program& program, const SourceLine& line);

// Why the launch has halted, in whole lines. Empty at a breakpoint, and where it was sent.
std::string word_halt(Debugger& debugger);

}  // namespace wg::debugger
