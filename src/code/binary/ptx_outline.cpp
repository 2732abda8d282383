#include <algorithm>
#include <array>

#include "code/binary/outline.h"
#include "support/text.h"

namespace wg::binary {
namespace {

constexpr std::string_view kPtxText = "PTX";
constexpr size_t kLargestPtxStub = 8 * kKiB;

constexpr std::array<bool, 256> letter_set(std::string_view letters) {
  std::array<bool, 256> set{};
  for (const char letter : letters) set[static_cast<u8>(letter)] = true;
  return set;
}
constexpr auto kSpace = letter_set(" \t\r\n");
constexpr auto kWord = letter_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%.");
constexpr auto kStructure = letter_set("{}/\"");

// Words, strings and single marks, without comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), at_(text.size() - without_byte_order_mark(text).size()) {}

  size_t position() const { return at_; }

  // Empty at the end.
  std::string_view next() {
    do {
      pass(kSpace, true);
    } while (pass_comment());
    const size_t start = at_;
    pass(kWord, true);
    if (at_ == start && at_ < text_.size() && text_[at_++] == '"') pass_to("\"");
    return text_.substr(start, at_ - start);
  }

  // After an opening brace, moves past its partner. Nearly all of a module's text is passed here.
  bool close_block() {
    for (u64 depth = 1; depth != 0;) {
      pass(kStructure, false);
      if (at_ == text_.size()) return false;
      if (pass_comment()) continue;
      const char mark = text_[at_++];
      if (mark == '"') pass_to("\"");
      if (mark == '{') ++depth;
      if (mark == '}') --depth;
    }
    return true;
  }

 private:
  void pass(const std::array<bool, 256>& set, bool is_in) {
    size_t at = at_;
    while (at < text_.size() && set[static_cast<u8>(text_[at])] == is_in) ++at;
    at_ = at;
  }

  void pass_to(std::string_view end) {
    const size_t found = text_.find(end, at_);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  bool pass_comment() {
    const std::string_view start = text_.substr(at_, 2);
    if (start != "//" && start != "/*") return false;
    at_ += 2;
    pass_to(start == "//" ? "\n" : "*/");
    return true;
  }

  std::string_view text_;
  size_t at_;
};

bool touches_memory(std::string_view instruction) {
  constexpr std::array<std::string_view, 14> kAccesses{"ld",   "ldu",  "st",   "atom",  "red",      "cp",      "tex",
                                                       "tld4", "suld", "sust", "sured", "multimem", "discard", "wmma"};
  const auto names = [&](std::string_view space) { return instruction.find(space) != std::string_view::npos; };
  return std::ranges::count(kAccesses, instruction.substr(0, instruction.find('.'))) != 0 && !names(".param") &&
         !names(".local");
}

Body ptx_body_of(std::string_view block, bool has_parameters) {
  if (block.size() > kLargestPtxStub) return Body::kWorks;
  bool traps = false, has_guards = false, works = false;
  u32 calls = 0, system_calls = 0;
  Scanner scanner(block);
  for (std::string_view word = scanner.next(); !word.empty(); word = scanner.next()) {
    // Under -G, __trap() stays a call.
    const bool calls_trap = word == "__assertfail" || word == "__trap";
    const bool is_trap = word == "trap" || word == "brkpt" || calls_trap;
    if (is_trap && !has_guards) return Body::kTraps;
    traps = traps || is_trap;
    has_guards = has_guards || word == "@" || word == "ret" || word == "exit" || word.starts_with("br");
    works = works || touches_memory(word);
    if (word == "call" || word == "call.uni") ++calls;
    if (calls_trap || word == "vprintf") ++system_calls;
  }
  if (works || calls > system_calls) return Body::kWorks;
  if (traps) return Body::kMayTrap;
  return has_parameters && calls == 0 && block.find('@') == std::string_view::npos ? Body::kEmpty : Body::kWorks;
}

u32 parse_version(std::string_view word) {
  const size_t dot = std::min(word.find('.'), word.size());
  const std::optional<u64> major = parse_unsigned(word.substr(0, dot));
  const std::optional<u64> minor = dot < word.size() ? parse_unsigned(word.substr(dot + 1)) : std::nullopt;
  if (!major || !minor || *major > 999) throw_corrupt(kPtxText, "its .version is not a version");
  return low_word(*major * 10 + std::min<u64>(*minor, 9));
}

void read_ptx_entry(Scanner& scanner, std::string_view ptx, Bodies bodies, Outline& outline) {
  const std::string_view name = scanner.next();
  bool has_parameters = false;
  for (std::string_view word = scanner.next(); word != "{"; word = scanner.next()) {
    if (word == ";") return;  // Only declared.
    if (word.empty()) throw_corrupt(kPtxText, "it ends in a kernel's parameters");
    if (word == ".pragma") {
      while (!word.empty() && word != ";") word = scanner.next();
    }
    has_parameters = has_parameters || word == ".param";
  }
  const size_t start = scanner.position();
  if (!scanner.close_block()) throw_corrupt(kPtxText, text("it ends inside kernel {}", name.substr(0, 200)));
  const std::string_view block = ptx.substr(start, scanner.position() - start);
  outline.kernels.push_back({name, bodies == Bodies::kRead ? ptx_body_of(block, has_parameters) : Body::kWorks});
}

}  // namespace

bool starts_as_ptx(std::string_view text) { return Scanner(text).next() == ".version"; }

size_t ptx_extent(std::string_view text) {
  Scanner scanner(text);
  size_t end = 0;
  // Outside a block, whatever follows a definition starts with a directive.
  for (std::string_view word = scanner.next(); !word.empty();) {
    const bool ends_definition = word == ";" || (word == "{" && scanner.close_block());
    if (ends_definition) end = scanner.position();
    word = scanner.next();
    if (ends_definition && word != ";" && !word.starts_with('.')) break;
  }
  return end;
}

Outline outline_ptx(std::string_view ptx, Bodies bodies) {
  Scanner scanner(ptx);
  if (scanner.next() != ".version") throw_corrupt(kPtxText, "it does not start with a .version");
  Outline outline{.ptx_version = parse_version(scanner.next())};
  outline.toolkit = (outline.ptx_version / 10 + 4) * 1000;  // PTX 7 came with CUDA 11.
  bool is_unfinished = false;
  for (std::string_view word = scanner.next(); !word.empty(); word = scanner.next()) {
    const bool is_variable = word == ".global" || word == ".const";
    if (word == ".target" && outline.target.sm == 0) {
      outline.target = ptx_image(text(".target {}", scanner.next().substr(0, 16))).target;
    } else if (word == ".entry") {
      read_ptx_entry(scanner, ptx, bodies, outline);
    } else if (word == "}" || (word == "{" && !scanner.close_block())) {
      throw_corrupt(kPtxText, "its braces do not match");
    }
    outline.defines_anything |= is_variable || (word == "{" && is_unfinished) || !outline.kernels.empty();
    if (is_variable || word == ".func" || word == ".visible") is_unfinished = true;
    if (word == ";" || word == "{" || word == ".entry") is_unfinished = false;
  }
  if (is_unfinished) throw_corrupt(kPtxText, "it ends inside a declaration");
  if (outline.target.sm == 0) throw_corrupt(kPtxText, "it has no .target that names an architecture");
  outline.virtual_sm = outline.target.sm;
  return outline;
}

}  // namespace wg::binary
