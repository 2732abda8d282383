#include "command/analysis/suppressions.h"

#include <fnmatch.h>

#include <algorithm>

namespace wg::analysis {
namespace {

std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

// A function goes by its signature and by its bare name, and a file by each tail of its path.
void add_function_names(std::vector<std::string>& names, const std::string& signature) {
  names.push_back(signature);
  const std::string name = signature.substr(0, signature.find_first_of("<(", 1));
  names.push_back(name.substr(name.rfind(' ') + 1));
}

void add_file(std::vector<std::string>& names, std::string file, u32 line) {
  for (; !file.empty(); file.erase(0, std::min(file.find('/'), file.size() - 1) + 1)) {
    names.push_back(file);
    if (line != 0) names.push_back(text("{}:{}", file, line));
  }
}

std::vector<std::string> names_in(const PlacedParty& placed) {
  std::vector<std::string> names{placed.party.function};
  add_function_names(names, placed.party.kernel);
  for (const debug_info::SourceLine& line : placed.device) add_file(names, line.file, line.line);
  for (const StackFrame& frame : placed.stack) {
    add_function_names(names, frame.source.function);
    add_file(names, frame.source.file, frame.source.line);
    add_file(names, frame.raw.file, 0);
  }
  return names;
}

}  // namespace

bool Suppression::covers(const PlacedFinding& finding) const {
  const auto names_it = [&](const PlacedParty& placed) {
    return std::ranges::any_of(names_in(placed), [&](const std::string& name) {
      return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  };
  return (kind == "*" || kind == finding.kind_name()) &&
         (std::ranges::any_of(finding.parties, names_it) || std::ranges::any_of(finding.memory, names_it));
}

std::vector<Suppression> parse_suppressions(std::string_view content, std::string_view path) {
  content = without_byte_order_mark(content);
  std::vector<Suppression> suppressions;
  for (u32 number = 1; !content.empty(); ++number) {
    const size_t end = std::min(content.find_first_of("\r\n"), content.size());
    const std::string_view line = trim(without_comment(content.substr(0, end)));
    content.remove_prefix(std::min(end + (content.substr(end).starts_with("\r\n") ? 2 : 1), content.size()));
    const auto refuse = [&](std::string cause, std::string remedy) {
      return BadInput({text("cannot read line {} of {}", number, path), std::move(cause), std::move(remedy)});
    };
    if (line.find('\0') != std::string_view::npos) throw refuse("it is not UTF-8 text", "save the file as UTF-8");
    if (line.empty()) continue;
    const size_t gap = std::min(line.find_first_of(" \t"), line.size());
    Suppression suppression{lower_case(line.substr(0, gap)), std::string(trim(line.substr(gap)))};
    if (suppression.kind != "*" && std::ranges::count(records::kFindingNames, suppression.kind) == 0)
      throw refuse(text("`{}` is no kind of finding", line.substr(0, std::min<size_t>(gap, 60))),
                   text("start the line with * or one of: {}",
                        joined({records::kFindingNames.begin(), records::kFindingNames.end()}, ", ")));
    if (suppression.pattern.empty())
      throw refuse("it has a kind and no pattern",
                   text("add a kernel, function or file, as: {} scan.cu:40", suppression.kind));
    suppressions.push_back(std::move(suppression));
  }
  return suppressions;
}

}  // namespace wg::analysis
