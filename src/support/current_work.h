// What the command itself is doing, for a terminal that waits. Any thread may say or ask.
#pragma once

#include <string>

namespace wg {

// As in "compiling app.cu". It holds until the next.
void describe_work(std::string what);
std::string current_work();

}  // namespace wg
