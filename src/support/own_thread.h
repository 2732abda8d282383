// Threads of ours in a user's process.
#pragma once

#include <functional>

namespace wg {

constexpr const char* kOwnThreadName = "warpglass";

// For a thread that has just started. The program's signals and floating-point mode are its own, and a new thread would
// inherit both.
void isolate_thread();

// It is isolated, and runs until the process ends.
void start_own_thread(std::function<void()> work);

}  // namespace wg
