// The value of a term for one thread.
#pragma once

#include "instruments/debug/scene.h"

namespace wg::debug {

// Throws Refusal if it has none. The thread's registers are those of `frame`, which is the scene itself or, for a
// caller's variables, that of its call. Memory is always the scene's.
u64 evaluate(const wire::Term& term, const wire::Thread& thread, const Scene& scene, const Scene& frame);

// False only if the condition holds for no thread of a block, whatever they do.
bool may_hold_in(const wire::Term& condition, Dim3 block, const Scene& scene);

}  // namespace wg::debug
