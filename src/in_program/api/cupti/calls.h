// Follows the program's calls: their records and callbacks, and the numbers that tie work to them.
#pragma once

#include "in_program/api/cupti/entry.h"
#include "machine/hooks/operation.h"

namespace wg::driver {
class Context;
}

namespace wg::api::cupti {

// From now on. Until then a call pays for one test of a pointer.
void observe_calls();

// Where some work came from. Only a graph's has a graph and a node.
struct Origin {
  u32 correlation = 0, graph = 0;
  u64 node = 0;
};

// These three are about the call that this thread is in.
Origin origin_of(const hooks::Operation& operation);
bool is_call_asynchronous();
void note_context_made_by_call(const driver::Context& context);

// Whether one function, or else all of its domain, gets records while their kind is enabled.
void set_recorded(CUpti_CallbackDomain domain, std::optional<CUpti_CallbackId> id, bool is_recorded);

}  // namespace wg::api::cupti
