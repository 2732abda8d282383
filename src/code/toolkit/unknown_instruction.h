// nvdisasm leaves out an instruction that is newer than it is, and still succeeds.
#pragma once

#include <string_view>

namespace wg::toolkit {

// Takes that instruction's place in a listing, so that only a kernel that reaches it stops.
constexpr std::string_view kUnknownInstruction = "UNKNOWN";

}  // namespace wg::toolkit
