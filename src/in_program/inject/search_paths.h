// The items that a simulated process needs in the colon-separated variables of its environment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wg::inject {

constexpr std::string_view kAuditor = "libwarpglass-audit.so";

struct SearchItem {
  const char* variable;
  std::string item;
  const char* if_unset = "";  // What a process would search without the variable.
};

// `folder` holds the installation's libraries.
std::vector<SearchItem> search_items(const std::string& folder);

}  // namespace wg::inject
