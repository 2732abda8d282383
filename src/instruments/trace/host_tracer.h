// Puts the host's side of a process on the timeline, and remembers where its kernels came from.
#pragma once

#include "machine/hooks/host.h"
#include "records/story.h"

namespace wg::trace {

hooks::HostObserver& host_tracer();

// Fills in the story's images and stub, for a kernel of this cubin.
void tell_origin(std::string_view kernel, std::string_view cubin, records::LaunchStory& story);

}  // namespace wg::trace
