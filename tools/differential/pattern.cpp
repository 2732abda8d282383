#include "differential/pattern.h"

#include <algorithm>

#include "support/diagnostic.h"

namespace wg::differential {
namespace {

// Plain text is a piece with one alternative and no group.
struct Piece {
  std::vector<std::string> alternatives{""};
  std::optional<size_t> group;
};

struct Pattern {
  std::vector<Piece> pieces;
  std::vector<size_t> group_sizes;
};

[[noreturn]] void reject(std::string_view line, const std::string& cause) {
  throw BadInput({text("bad pattern '{}'", line), cause, "see tools/differential/pattern.h"});
}

std::vector<std::string> split_alternatives(std::string_view body) {
  std::vector<std::string> alternatives{""};
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i] == '|') {
      alternatives.emplace_back();
    } else {
      alternatives.back() += body[body.substr(i).starts_with("\\|") ? ++i : i];
    }
  }
  return alternatives;
}

Pattern parse(std::string_view line) {
  Pattern pattern;
  std::string_view rest = line;
  for (size_t open = 0; (open = rest.find('<')) != std::string_view::npos;) {
    const size_t close = rest.find('>', open);
    if (close == std::string_view::npos) reject(line, "a group is not closed");
    pattern.pieces.push_back({{std::string(rest.substr(0, open))}});
    const std::string_view body = rest.substr(open + 1, close - open - 1);
    rest.remove_prefix(close + 1);

    std::vector<size_t>& sizes = pattern.group_sizes;
    const size_t equals = body.find('=');
    const bool is_free = equals > 1;
    Piece piece{split_alternatives(is_free ? body : body.substr(equals + 1))};
    if (is_free) sizes.push_back(piece.alternatives.size());
    piece.group = equals == 1 ? static_cast<size_t>(body[0] - '0') : sizes.size() - 1;
    if (*piece.group >= sizes.size() || sizes[*piece.group] != piece.alternatives.size()) {
      reject(line, text("<{}> follows no group of its size", body));
    }
    pattern.pieces.push_back(std::move(piece));
  }
  pattern.pieces.push_back({{std::string(rest)}});
  return pattern;
}

// Counts like an odometer. False once every choice has been made.
bool advance(std::vector<size_t>& choice, const std::vector<size_t>& sizes) {
  for (size_t i = choice.size(); i-- > 0;) {
    if (++choice[i] < sizes[i]) return true;
    choice[i] = 0;
  }
  return false;
}

u64 key_of(std::string_view snippet) {
  u64 key = snippet.size();
  for (const char letter : snippet) key = scramble(key + static_cast<u8>(letter));
  return key >> 16;
}

}  // namespace

std::vector<Variant> variants_of(const sm::InstructionRow& row) {
  std::vector<Variant> variants;
  for (const std::string_view untrimmed : split(row.ptx, '\n')) {
    std::string_view line = trim(untrimmed);
    if (line.empty()) continue;
    Variant common{.opcode = std::string(row.opcode)};
    if (const auto sm = parse_unsigned(line.substr(0, line.find_first_of("a!:")))) {
      common.lowest_sm = low_word(*sm);
      if (line[line.find(':') - 1] == 'a') common.highest_sm = common.lowest_sm;
      common.is_portable = line[line.find(':') - 1] != '!';
      line = trim(line.substr(line.find(':') + 1));
    }
    const Pattern pattern = parse(line);
    std::vector<size_t> choice(pattern.group_sizes.size());
    do {
      Variant variant = common;
      for (const Piece& piece : pattern.pieces) {
        variant.snippet += piece.alternatives[piece.group ? choice[*piece.group] : 0];
      }
      variant.takes_whole_numbers = variant.snippet.find("/* whole */") != std::string::npos;
      variant.is_portable |= variant.takes_whole_numbers;
      variant.key = key_of(variant.snippet);
      if (std::ranges::find(variants, variant.key, &Variant::key) == variants.end()) variants.push_back(variant);
    } while (advance(choice, pattern.group_sizes));
  }
  return variants;
}

}  // namespace wg::differential
