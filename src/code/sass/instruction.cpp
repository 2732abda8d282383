#include "code/sass/instruction.h"

#include <optional>

#include "support/text.h"

namespace wg::sass {
namespace {

using Kind = Operand::Kind;

bool consume(std::string_view& token, std::string_view prefix) {
  if (!token.starts_with(prefix)) return false;
  token.remove_prefix(prefix.size());
  return true;
}

std::optional<i64> parse_hexadecimal(std::string_view token) {
  const bool negative = consume(token, "-");
  const std::optional<u64> size = consume(token, "0x") ? parse_unsigned(token, 16) : std::nullopt;
  if (!size) return std::nullopt;
  return static_cast<i64>(negative ? 0 - *size : *size);
}

bool is_decimal(std::string_view token) {
  if (!consume(token, "-")) consume(token, "+");
  if (token == "INF" || token == "QNAN" || token == "SNAN") return true;
  return !token.empty() && token[0] >= '0' && token[0] <= '9' &&
         token.find_first_not_of("0123456789.e+-") == std::string_view::npos;
}

// `special` is the letter of the register that always reads the same: Z or T.
std::optional<u32> parse_index(std::string_view token, std::string_view prefix, char special, u32 special_index) {
  if (!consume(token, prefix)) return std::nullopt;
  if (token.size() == 1 && token[0] == special) return special_index;
  const std::optional<u64> index = parse_unsigned(token);
  return index && *index < special_index ? std::optional(low_word(*index)) : std::nullopt;
}

// Moves the dotted words after `token` into the operand and returns what stood before them.
std::string_view take_suffixes(std::string_view token, Operand& operand) {
  const size_t dot = std::min(token.find('.'), token.size());
  for (const std::string_view suffix : split(token.substr(dot), '.')) {
    if (suffix != "reuse") operand.suffixes.emplace_back(suffix);
  }
  return token.substr(0, dot);
}

bool parse_register(std::string_view token, Operand& operand) {
  const std::string_view name = take_suffixes(token, operand);
  const auto accept = [&](Kind kind, std::optional<u32> index) {
    if (!index) return false;
    operand.kind = kind;
    operand.index = *index;
    return true;
  };
  return accept(Kind::kRegister, parse_index(name, "R", 'Z', kZeroRegister)) ||
         accept(Kind::kUniformRegister, parse_index(name, "UR", 'Z', kZeroRegister)) ||
         accept(Kind::kPredicate, parse_index(name, "P", 'T', kTruePredicate)) ||
         accept(Kind::kUniformPredicate, parse_index(name, "UP", 'T', kTruePredicate));
}

// The sum between the last pair of brackets, and any suffix after them.
bool parse_sum(std::string_view token, Operand& operand) {
  const size_t open = token.rfind('['), close = token.rfind(']');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return false;
  for (const std::string_view term : split(token.substr(open + 1, close - open - 1), '+')) {
    const std::string_view name = take_suffixes(term, operand);
    if (const auto offset = parse_hexadecimal(name)) {
      operand.value = *offset;
    } else if (const auto index = parse_index(name, "R", 'Z', kZeroRegister)) {
      operand.index = *index;
    } else if (const auto uniform = parse_index(name, "UR", 'Z', kZeroRegister)) {
      operand.uniform_index = *uniform;
    } else {
      return false;
    }
  }
  return take_suffixes(trim(token.substr(close + 1)), operand).empty();
}

bool parse_bracketed(std::string_view token, Operand& operand) {
  if (token.starts_with("c[")) {
    const std::optional<i64> bank = parse_hexadecimal(token.substr(2, token.find(']') - 2));
    operand.kind = Kind::kConstant;
    operand.bank = static_cast<u32>(bank.value_or(0));
    return bank && parse_sum(token, operand);
  }
  const std::string_view prefix = token.substr(0, token.find('['));
  if (prefix == "gdesc" || prefix == "idesc") {
    operand.kind = Kind::kDescriptor;
  } else if (prefix == "tmem") {
    operand.kind = Kind::kTensorAddress;
  } else if (prefix.empty() || prefix == "desc") {
    operand.kind = Kind::kAddress;  // The descriptor of a global access selects a cache policy, which changes no value.
  } else {
    return false;
  }
  return parse_sum(token, operand);
}

Operand parse_operand(std::string_view whole) {
  Operand operand;
  const std::string_view digits = whole.substr(0, whole.find(".H"));  // A suffix may choose half of an immediate.
  if (const std::optional<i64> number = parse_hexadecimal(digits); number || is_decimal(digits)) {
    take_suffixes(whole.substr(digits.size()), operand);
    operand.kind = Kind::kNumber;
    operand.is_float = !number;
    operand.value = number.value_or(0);
    return operand;
  }
  std::string_view rest = whole;
  operand.negated = consume(rest, "-");
  operand.inverted = consume(rest, "~") || consume(rest, "!");
  operand.absolute = rest.starts_with('|');
  std::string token(rest);
  std::erase(token, '|');
  if (token.find('[') != std::string::npos ? parse_bracketed(token, operand) : parse_register(token, operand)) {
    return operand;
  }
  Operand named;
  named.name = whole;
  return named;
}

// Commas separate operands, but branches put a bare space between a register and its offset.
std::vector<std::string_view> operand_tokens(std::string_view list) {
  std::vector<std::string_view> tokens;
  for (const std::string_view piece : split(list, ',')) {
    const std::string_view token = trim(piece);
    if (token.find('[') != std::string_view::npos) {
      tokens.push_back(token);
    } else {
      for (const std::string_view word : split(token, ' ')) tokens.push_back(word);
    }
  }
  return tokens;
}

std::string_view take_word(std::string_view& line) {
  const size_t end = std::min(line.find(' '), line.size());
  const std::string_view word = line.substr(0, end);
  line = trim(line.substr(end));
  return word;
}

}  // namespace

Control Encoding::control() const {
  const auto bits = [&](unsigned top, unsigned bottom) { return static_cast<u8>(field(high, top - 64, bottom - 64)); };
  return {.stall = bits(108, 105),
          .yields = bits(109, 109) == 0,
          .write_scoreboard = bits(112, 110),
          .read_scoreboard = bits(115, 113),
          .wait_mask = bits(121, 116),
          .reuse_mask = bits(125, 122)};
}

Instruction parse(std::string_view line, Encoding encoding) {
  Instruction instruction;
  line = trim(line);
  instruction.text = line;
  instruction.encoding = encoding;
  instruction.guard = parse_operand(consume(line, "@") ? take_word(line) : "PT");
  for (const std::string_view word : split(take_word(line), '.')) {
    if (instruction.opcode.empty()) {
      instruction.opcode = word;
    } else {
      instruction.modifiers.emplace_back(word);
    }
  }
  for (const std::string_view token : operand_tokens(line)) instruction.operands.push_back(parse_operand(token));
  return instruction;
}

}  // namespace wg::sass
