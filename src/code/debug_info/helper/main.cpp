// warpglass-line CUBIN FUNCTION OFFSET prints `file:line`, or nothing. A simulated process runs it to word a fault, so
// that libdw is never loaded beside a program's own libraries.
#include <cstdio>

#include "code/debug_info/line_table.h"
#include "support/files.h"
#include "support/text.h"

int main(int count, char** arguments) {
  using namespace wg;
  if (count != 4) return 2;
  const std::optional<std::string> cubin = read_file(arguments[1]);
  const std::optional<u64> offset = parse_unsigned(arguments[3]);
  if (!cubin || !offset) return 2;
  const debug_info::InlineChain chain = debug_info::LineTable(as_bytes(*cubin)).at(arguments[2], *offset);
  const debug_info::SourceLine line = debug_info::line_to_name(chain);
  if (line.line != 0) std::fputs(text("{}:{}", line.file, line.line).c_str(), stdout);
  return 0;
}
