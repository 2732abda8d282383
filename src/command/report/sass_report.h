// What `sass` prints.
#pragma once

#include "command/audit/kernel_listing.h"

namespace wg::report {

std::string render_sass(const std::vector<audit::KernelListing>& listings, bool with_encoding);
std::string sass_json(const std::vector<audit::KernelListing>& listings);

std::string render_kernel_names(const std::vector<std::string>& symbols);
std::string kernel_names_json(const std::vector<std::string>& symbols);

// The control bits of one instruction: "stall 5, yields, waits for SB0 (S2R at 0010)".
std::string control_words(const audit::KernelListing& listing, size_t at);

}  // namespace wg::report
