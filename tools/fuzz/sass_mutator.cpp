#include "fuzz/sass_mutator.h"

#include <array>
#include <map>
#include <random>

#include "support/text.h"

namespace wg::fuzz {
namespace {

using Random = std::mt19937_64;
using Strings = std::vector<std::string>;

constexpr size_t kMostLines = 200, kMostRemembered = 4096;
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_abcdefx";

template <class List>
const auto& pick(const List& list, Random& random) {
  return list[random() % list.size()];
}

void remember(Strings& seen, const std::string& line, Random& random) {
  (seen.size() < kMostRemembered ? seen.emplace_back() : seen[random() % seen.size()]) = line;
}

std::string opcode_of(std::string_view line) {
  if (line.starts_with('@')) line.remove_prefix(std::min(line.find(' '), line.size() - 1) + 1);
  return std::string(line.substr(0, line.find_first_of(". ")));
}

std::string_view word_in(std::string_view line, Random& random) {
  const size_t at = line.find_first_of(kLetters, random() % (line.size() + 1));
  if (at == std::string_view::npos) return line.substr(line.size());
  const size_t start = line.find_last_not_of(kLetters, at) + 1;
  return line.substr(start, line.find_first_not_of(kLetters, at) - start);
}

// A word of the same kind, or else one from another instruction with that opcode.
std::string in_place_of(std::string_view word, const std::string& relative, Random& random) {
  constexpr std::array<u64, 18> kNumbers{0,       1,          2,          4,          8,          0x10,
                                         0x1f,    0x20,       0x40,       0x100,      0x400,      0xffff,
                                         0x10000, 0x00ffffff, 0x7fffffff, 0x80000000, 0xffffffff, ~u64{0}};
  constexpr std::array<std::string_view, 14> kIndices{"0",  "1",  "2",  "4",   "6",   "7",   "15",
                                                      "16", "62", "63", "124", "252", "254", "Z"};
  if (word.starts_with("0x")) return text("{:#x}", random() % 4 == 0 ? random() % 64 * 16 : pick(kNumbers, random));
  for (const std::string_view file : {"R", "UR", "P", "UP", "B", "SB"}) {
    if (word.starts_with(file) && (parse_unsigned(word.substr(file.size())) || word.substr(file.size()) == "Z"))
      return text("{}{}", file, pick(kIndices, random));
  }
  return std::string(word_in(relative, random));
}

}  // namespace

bool mutate_sass(std::string& whole, u64 seed) {
  static Strings seen;
  static std::map<std::string, Strings> seen_by_opcode;
  Random random(seed);
  const std::vector<std::string_view> views = split(whole, '\n');
  if (views.empty() || random() % 8 == 0) return false;
  Strings lines(views.begin(), views.end());
  const auto chosen = lines.begin() + static_cast<ptrdiff_t>(random() % lines.size());
  Strings& relatives = seen_by_opcode[opcode_of(*chosen)];
  remember(seen, *chosen, random);
  remember(relatives, *chosen, random);

  const u64 choice = random() % 12;
  if (choice == 0) {
    lines.erase(chosen);
  } else if (choice == 1) {
    std::swap(*chosen, lines[random() % lines.size()]);
  } else if (choice == 2) {
    chosen->insert(0, text("@{}P{} ", random() % 2 == 0 ? "!" : "", random() % 2));
  } else if (choice <= 5 && lines.size() < kMostLines) {
    lines.insert(chosen + 1, pick(seen, random));
  } else {
    const std::string_view word = word_in(*chosen, random);
    const std::string other = in_place_of(word, pick(relatives, random), random);
    chosen->replace(static_cast<size_t>(word.data() - chosen->data()), word.size(), other);
  }
  whole = joined(lines, "\n");
  return true;
}

}  // namespace wg::fuzz
