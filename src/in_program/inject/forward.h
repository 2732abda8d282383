// Forwards a call to the core library, which is loaded when the first call comes.
// So a process that never touches CUDA never loads it, and no call can arrive before it is ready.
#pragma once

namespace wg::inject {

// A stub puts the address of its slot in r11 and jumps to `target`, which starts as `warpglass_resolve`.
struct Slot {
  void (*target)();
  const char* symbol;  // A runtime's may end with its release, as "/12" or "/13.2".
  // Set if the symbol only looks like CUDA's. If this file ("" for the program) can find another's, that is called.
  const char* importer;
};

}  // namespace wg::inject

// Fills the slot in r11 and jumps on, with the arguments and the return address untouched.
extern "C" void warpglass_resolve();
