// Says what the words of a launch's pushbuffer mean.
#pragma once

#include <span>

#include "records/story.h"

namespace wg::trace {

// Fills in the story's methods and QMD.
void decode_pushbuffer(std::span<const u32> words, records::LaunchStory& story);

}  // namespace wg::trace
