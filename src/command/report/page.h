// One self-contained HTML page. Its script, in page/, draws a command's JSON report.
#pragma once

#include <string>
#include <string_view>

namespace wg::report {

std::string page_of(std::string_view json);

}  // namespace wg::report
