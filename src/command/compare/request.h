// What the user asks of a comparison.
#pragma once

#include "command/compare/buffers.h"

namespace wg::compare {

struct Request {
  Path store;
  std::vector<Both<std::string>> renamed;
  std::vector<TypeChoice> types;  // Later ones win.
  Tolerance tolerance;
  std::optional<u64> width;
  bool is_filtered = false;  // The user chose among the launches.
  bool judges_every_launch = false;
  bool accepts_any_order = false;
  bool allows_faults = false, allows_no_launch = false;
};

}  // namespace wg::compare
