#include "command/report/page.h"

#include <algorithm>

namespace wg::report {
namespace {

// Defines kStyle and kScript, from the files in page/.
#include "report/page.inc"

// Inside a script element only `<` can end the data, and in JSON it stands only in strings, where it may be escaped.
// Indentation goes too: a line never starts inside a string.
std::string as_script_data(std::string_view json) {
  std::string data;
  bool indenting = false;
  for (const char letter : json) {
    indenting = letter == '\n' || (indenting && letter == ' ');
    if (letter == '<') {
      data += "\\u003c";
    } else if (!indenting) {
      data += letter;
    }
  }
  return data;
}

}  // namespace

std::string page_of(std::string_view json) {
  std::string page = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>warpglass</title>
<style>)";
  page.append(kStyle).append("</style>\n<noscript>This report is drawn by a script.</noscript>\n<main></main>\n");
  page.append(R"(<script type="application/json" id="report">)").append(as_script_data(json)).append("</script>\n");
  return page.append("<script>").append(kScript).append("</script>\n</html>\n");
}

}  // namespace wg::report
