// What stands in a report's file when its command came to no verdict.
#pragma once

#include "support/diagnostic.h"

namespace wg::report {

struct CommandError {
  std::string command;  // Such as "check".
  Diagnostic diagnostic;
  int exit_status = 0;
};

std::string error_json(const CommandError& error);
std::string error_page(const CommandError& error);
std::string error_markdown(const CommandError& error);
std::string error_sarif(const CommandError& error, std::string_view version);

}  // namespace wg::report
