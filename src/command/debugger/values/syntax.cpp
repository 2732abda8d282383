#include "command/debugger/values/syntax.h"

#include "command/debugger/values/type.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using SyntaxKind = Syntax::Kind;

// No tree is deeper than its tokens are many, and everything that walks one recurses.
constexpr size_t kMostTokens = 400;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_name(char letter) {
  return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_' || letter == '$' ||
         static_cast<u8>(letter) >= 0x80;
}

size_t length_of_number(std::string_view rest) {
  const bool is_hex = rest.starts_with("0x") || rest.starts_with("0X");
  size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char letter = rest[length], before = static_cast<char>(std::tolower(static_cast<u8>(rest[length - 1])));
    const bool is_sign_of_exponent = (letter == '+' || letter == '-') && before == (is_hex ? 'p' : 'e');
    if (!is_in_name(letter) && letter != '.' && !is_sign_of_exponent) break;
  }
  return length;
}

size_t length_of_token(std::string_view rest) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) return length_of_number(rest);
  if (rest[0] == '\'') return std::min(rest.find('\'', rest.starts_with("'\\") ? 3 : 2), rest.size() - 1) + 1;
  size_t length = 0;
  while (length < rest.size() && (is_in_name(rest[length]) || rest.substr(length).starts_with("::")))
    length += rest[length] == ':' ? 2 : 1;
  if (length != 0) return length;
  for (const std::string_view pair : {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}) {
    if (rest.starts_with(pair)) return 2;
  }
  return 1;
}

// The higher binds tighter; 0 for what is no binary operator.
int precedence_of(std::string_view token) {
  constexpr auto kLevels = std::to_array<std::string_view>(
      {"|| or", "&& and", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "@", "+ -", "* / %"});
  for (size_t level = 0; level < kLevels.size(); ++level) {
    if (std::ranges::count(split(kLevels[level], ' '), token) != 0) return static_cast<int>(level) + 1;
  }
  return 0;
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {
    for (std::string_view rest = trim(source); !rest.empty(); rest = trim(rest.substr(tokens_.back().size())))
      tokens_.push_back(rest.substr(0, length_of_token(rest)));
    if (tokens_.empty()) throw Refusal("an expression is needed");
    if (tokens_.size() > kMostTokens) throw Refusal("the expression is too long");
  }

  Syntax whole() {
    Syntax tree = conditional();
    if (peek() == "=")
      throw Refusal("a value cannot be changed, as the launch could then not be run again; == compares");
    if (next_ != tokens_.size()) throw unexpected();
    return tree;
  }

 private:
  std::string_view peek(size_t ahead = 0) const { return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : ""; }
  bool take(std::string_view token) {
    const bool is_next = peek() == token;
    next_ += is_next ? 1 : 0;
    return is_next;
  }
  void require(std::string_view token) {
    if (!take(token)) throw unexpected();
  }
  Refusal unexpected() const {
    if (peek().empty()) return Refusal("a syntax error: the expression ends too soon");
    return Refusal(text("a syntax error in the expression, near `{}'",
                        source_.substr(static_cast<size_t>(peek().data() - source_.data()))));
  }

  Syntax conditional() {
    Syntax condition = binary(1);
    if (!take("?")) return condition;
    Syntax first = conditional();
    require(":");
    return {SyntaxKind::kConditional, "", {std::move(condition), std::move(first), conditional()}};
  }

  Syntax binary(int lowest) {
    Syntax left = unary();
    for (int level = precedence_of(peek()); level >= lowest; level = precedence_of(peek())) {
      const std::string_view sign = tokens_[next_++];
      left = {SyntaxKind::kBinary,
              std::string(sign == "and"  ? "&&"
                          : sign == "or" ? "||"
                                         : sign),
              {std::move(left), binary(level + 1)}};
    }
    return left;
  }

  // The number of tokens in a type's name in brackets that starts here, or 0. A name of the program's is taken for a
  // type where an expression would make no sense.
  size_t length_of_type() const {
    if (peek() != "(") return 0;
    size_t length = 1;
    for (int depth = 1; depth != 0; ++length) {
      if (peek(length).empty()) return 0;
      depth += peek(length) == "(" ? 1 : peek(length) == ")" ? -1 : 0;
    }
    const std::string_view after = peek(length);
    const bool is_lone_name = length == 3 && is_in_name(peek(1)[0]) && !after.empty() && precedence_of(after) == 0 &&
                              (is_in_name(after[0]) || after == "(");
    const bool is_pointer = peek(length - 2) == "*" || (peek(2) == "(" && peek(3) == "*" && peek(4) == ")");
    return peek(1) == "@" || Types::is_type_word(peek(1)) || is_lone_name || is_pointer ? length : 0;
  }

  std::string take_type(size_t length) {
    const char *first = tokens_[next_].data() + 1, *last = tokens_[next_ + length - 1].data();
    next_ += length;
    return {first, last};
  }

  Syntax unary() {
    for (const std::string_view sign : {"-", "+", "!", "~", "*", "&"}) {
      if (take(sign)) return {SyntaxKind::kUnary, std::string(sign), {unary()}};
    }
    if (take("sizeof")) {
      const size_t length = length_of_type();
      return length != 0 ? Syntax{SyntaxKind::kSizeOf, take_type(length)} : Syntax{SyntaxKind::kSizeOf, "", {unary()}};
    }
    if (const size_t length = length_of_type()) return {SyntaxKind::kCast, take_type(length), {unary()}};
    return postfix();
  }

  Syntax postfix() {
    Syntax tree = primary();
    while (true) {
      if (take("[")) {
        tree = {SyntaxKind::kIndex, "", {std::move(tree), conditional()}};
        require("]");
      } else if (take(".") || take("->")) {
        if (peek().empty() || !is_in_name(peek()[0])) throw unexpected();
        tree = {SyntaxKind::kMember, std::string(tokens_[next_++]), {std::move(tree)}};
      } else if (tree.kind == SyntaxKind::kName && take("(")) {
        tree.kind = SyntaxKind::kCall;
        while (!take(")")) {
          if (!tree.parts.empty()) require(",");
          tree.parts.push_back(conditional());
        }
      } else {
        return tree;
      }
    }
  }

  Syntax primary() {
    if (take("(")) {
      Syntax inner = conditional();
      require(")");
      return inner;
    }
    const std::string_view token = peek();
    const bool is_number = !token.empty() && (is_digit(token[0]) || (token[0] == '.' && token.size() > 1));
    if (token.empty() || (!is_number && !is_in_name(token[0]) && token[0] != '\'' && !token.starts_with("::")))
      throw unexpected();
    ++next_;
    return {is_number          ? SyntaxKind::kNumber
            : token[0] == '\'' ? SyntaxKind::kCharacter
                               : SyntaxKind::kName,
            std::string(token)};
  }

  std::string_view source_;
  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
};

}  // namespace

Syntax parse_expression(std::string_view source) { return Parser(source).whole(); }

}  // namespace wg::debugger
