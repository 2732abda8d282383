// What `doctor` prints.
#pragma once

#include <optional>
#include <vector>

#include "support/diagnostic.h"

namespace wg::report {

struct Checkup {
  std::string name;
  std::string needed_for;  // Empty if every run needs it.
  std::string found;
  std::optional<Diagnostic> problem;

  bool is_fatal() const { return problem && needed_for.empty(); }
};

std::string render_checkups(const std::vector<Checkup>& checkups);
std::string checkups_json(const std::vector<Checkup>& checkups);

}  // namespace wg::report
