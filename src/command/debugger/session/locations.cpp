#include "command/debugger/session/locations.h"

#include "code/listing/names.h"
#include "code/toolkit/disassembler.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

// A file is named by the end of its path, or by any path that leads to it from here.
bool is_named(const std::string& path, const std::string& name) {
  if (path == name || path.ends_with("/" + name)) return true;
  std::error_code error;
  return Path(path).filename() == Path(name).filename() && std::filesystem::equivalent(path, name, error);
}

std::string without_spaces(std::string words) {
  std::erase(words, ' ');
  return words;
}

bool is_called(const std::string& whole, const std::string& written) {
  const std::string function = without_spaces(whole), name = without_spaces(written);
  const std::string_view plain = std::string_view(function).substr(0, function.find('<'));
  return function == name || plain == name || function.ends_with("::" + name) || plain.ends_with("::" + name);
}

// "len() const" is "len", with all its overloads.
std::string function_in(std::string words) {
  if (words.ends_with(" const")) words = trim(std::string_view(words).substr(0, words.rfind(' ')));
  if (words.ends_with(')') && !words.ends_with("operator()")) words.erase(std::min(words.rfind('('), words.size()));
  const std::string_view name = trim(std::string_view(words).substr(0, words.find_first_of("<(")));
  const bool is_name = !name.empty() && name.find_first_of(" +-") == std::string_view::npos;
  if (!is_name && name.find("operator") == std::string_view::npos && !words.starts_with("(anonymous"))
    throw Refusal("a location is FILE:LINE, LINE or a function's name; a thread is chosen by `if threadIdx.x == 1`");
  return std::string(trim(words));
}

// The frames that one copy of a line or function is inside.
using Instance = std::pair<std::string, InlineChain>;

class SpotFinder {
 public:
  SpotFinder(const Location& location, Module& module) : location_(location), module_(module) {}

  void look_in(const Module::Function& function) {
    const bool is_whole = !location_.function.empty() && (function.symbol == location_.function ||
                                                          names_function(location_.function, function.symbol));
    if (is_whole) return add_start(function);
    if (location_.offset) return;
    for (const Module::Run& run : module_.runs_of(function)) {
      const auto line = std::ranges::find_if(run.chain, [&](const SourceLine& each) { return fits(each); });
      if (line != run.chain.end()) add(function, run, line);
    }
  }

  std::vector<Spot> spots;

 private:
  bool fits(const SourceLine& line) const {
    if (!location_.function.empty()) return is_called(line.function, location_.function);
    return line.line == location_.line && is_named(line.file, location_.file);
  }

  // Where its parameters can be shown.
  u32 start_of_body(const Module::Function& function) {
    const std::vector<Module::Run>& runs = module_.runs_of(function);
    const auto body = std::ranges::find(runs, false, &Module::Run::is_prologue);
    return body != runs.end() ? body->range.first : function.range.first;
  }

  void add_start(const Module::Function& function) {
    const u64 pc = location_.offset ? function.range.first + *location_.offset / toolkit::kInstructionBytes
                                    : start_of_body(function);
    if (pc >= function.range.end) return;
    const InlineChain& chain = module_.run_at(low_word(pc)).chain;
    spots.push_back({{{low_word(pc), low_word(pc) + 1}}, false, 1, chain.empty() ? SourceLine{} : chain.back()});
  }

  // Code that is not optimised runs a line from its first instruction, as gdb takes it to.
  void add(const Module::Function& function, const Module::Run& run, InlineChain::const_iterator line) {
    const Instance instance(text("{} {}", function.section, line->function), {std::next(line), run.chain.end()});
    const auto [index, is_new] = by_instance_.try_emplace(instance, spots.size());
    const bool is_scattered = !module_.dwarf().has_variables();
    if (is_new) {
      const wire::Range range = run.is_prologue ? module_.run_at(start_of_body(function)).range : run.range;
      const InlineChain& chain = module_.run_at(range.first).chain;
      spots.push_back({{range},
                       is_scattered,
                       instance.second.size() + 1,
                       run.is_prologue && !chain.empty() ? chain.back() : *line});
    } else if (is_scattered) {
      spots[index->second].ranges.push_back(run.range);
    }
  }

  const Location& location_;
  Module& module_;
  std::map<Instance, size_t> by_instance_;
};

}  // namespace

bool names_function(const std::string& name, const std::string& symbol) {
  return listing::matches_kernel(name, symbol) || is_called(function_name(symbol), name);
}

Location Location::parse(std::string_view words, const std::string& usual_file) {
  std::string plain(trim(words));
  std::erase_if(plain, [](char letter) { return letter == '"' || letter == '\''; });
  if (plain.starts_with('*')) {
    const size_t plus = plain.rfind('+');
    const std::string_view digits = plus == std::string::npos ? "0" : trim(std::string_view(plain).substr(plus + 1));
    const std::optional<u64> offset =
        digits.starts_with("0x") ? parse_unsigned(digits.substr(2), 16) : parse_unsigned(digits);
    if (!offset || *offset % toolkit::kInstructionBytes != 0 || plain.size() == 1 ||
        std::isdigit(static_cast<u8>(plain[1])) != 0)
      throw Refusal("an instruction is named by its function and a multiple of 16, as in *scale+0x40");
    return {.function = std::string(trim(std::string_view(plain).substr(1, plus - 1))), .offset = offset};
  }
  const size_t colon = plain.rfind(':');
  const bool has_file = colon != std::string::npos && colon != 0 && plain[colon - 1] != ':';
  const std::string last(trim(std::string_view(plain).substr(has_file ? colon + 1 : 0)));
  const std::optional<u64> line = parse_unsigned(last);
  if (last.empty() || line == 0 || line > ~0U)
    throw Refusal("a location is FILE:LINE, LINE or a function's name, and lines count from 1");
  if (!line) return {.function = function_in(last)};
  if (!has_file && usual_file.empty()) throw Refusal("no file is the usual one yet; write FILE:LINE");
  return {.file = has_file ? std::string(trim(std::string_view(plain).substr(0, colon))) : usual_file,
          .line = low_word(*line)};
}

std::string Location::spelling() const {
  if (offset) return text("*{}+{:#x}", function, *offset);
  return function.empty() ? short_place({file, line}) : function;
}

std::vector<Spot> spots_of(const Location& location, Module& module, std::optional<u32> entry) {
  SpotFinder finder(location, module);
  for (const Module::Function& function : module.functions()) {
    if (!function.is_kernel || entry.value_or(function.range.first) == function.range.first) finder.look_in(function);
  }
  return std::move(finder.spots);
}

std::vector<std::set<u32>> lines_with_code(const std::string& file, Module& module) {
  std::map<std::string, std::set<u32>> by_function;
  std::map<std::string, bool> is_wanted;
  for (const Module::Function& function : module.functions()) {
    for (const Module::Run& run : module.runs_of(function)) {
      for (const SourceLine& line : run.chain) {
        const auto [wanted, is_new] = is_wanted.try_emplace(line.file);
        if (is_new) wanted->second = is_named(line.file, file);
        if (wanted->second) by_function[line.function].insert(line.line);
      }
    }
  }
  std::vector<std::set<u32>> functions;
  functions.reserve(by_function.size());
  for (auto& [name, lines] : by_function) functions.push_back(std::move(lines));
  return functions;
}

std::optional<u32> next_line_with_code(u32 line, const std::vector<std::set<u32>>& functions) {
  std::optional<u32> nearest;
  for (const std::set<u32>& lines : functions) {
    const auto next = lines.lower_bound(line);
    if (next != lines.end() && (*next == line || next != lines.begin()))
      nearest = std::min(*next, nearest.value_or(*next));
  }
  return nearest;
}

}  // namespace wg::debugger
