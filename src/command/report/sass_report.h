// What `sass` prints.
#pragma once

#include "code/listing/kernel_listing.h"

namespace wg::report {

std::string render_sass(const std::vector<listing::KernelListing>& listings, bool with_encoding);
std::string sass_json(const std::vector<listing::KernelListing>& listings);

std::string render_kernel_names(const std::vector<std::string>& symbols);
std::string kernel_names_json(const std::vector<std::string>& symbols);

// The control bits of one instruction: "stall 5, yields, waits for SB0 (S2R at 0010)".
std::string control_words(const listing::KernelListing& listing, size_t at);

}  // namespace wg::report
