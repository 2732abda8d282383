#include "differential/kernel.h"

#include <cctype>
#include <map>

#include "differential/operands.h"
#include "support/diagnostic.h"

namespace wg::differential {
namespace {

using Role = Field::Role;

constexpr std::string_view kValueTypes = "rlwfdhbxyqps";
constexpr std::string_view kPrologue = R"(
  .reg .b16 %v<2>, %b16_v<128>;
  .reg .b32 %t<4>, %b32_v<128>, %thread;
  .reg .b64 %u<2>, %b64_v<128>, %buffer;
  .reg .pred %q<2>, %pred_v<128>;
  ld.param.b64 %buffer, [buffer];
  cvta.to.global.u64 %buffer, %buffer;
  mov.u32 %thread, %tid.x;
)";

std::string register_type(char type) { return type == 'p' ? "pred" : text("b{}", 8 * bytes_of(type)); }

// The instructions that ptxas folds into an operand's sign.
std::vector<std::string_view> sign_changes(char type) {
  switch (type) {
    case 'r': return {"neg.s32", "not.b32"};
    case 'l': return {"neg.s64", "not.b64"};
    case 'f': return {"neg.f32", "abs.f32"};
    case 'd': return {"neg.f64", "abs.f64"};
    case 'h': return {"neg.f16", "abs.f16"};
    case 'x': return {"neg.f16x2", "abs.f16x2"};
    case 'b': return {"neg.bf16", "abs.bf16"};
    case 'y': return {"neg.bf16x2", "abs.bf16x2"};
    case 'p': return {"not.pred"};
    default: return {};
  }
}

class Generator {
 public:
  explicit Generator(Kernel& kernel) : kernel_(kernel), random_(kernel.seed) {}

  std::string run() {
    const bool collective = names(".sync") || names("bar.") || names("activemask");
    guarded_ = !collective && kernel_.index >= kKernelsPerVariant - 2;
    std::string body = substitute(kernel_.variant->snippet);
    if (guarded_) body = text("@{} bra skip;\n  {}\nskip:", loaded('p'), body);
    std::string parameters;
    for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
      parameters += text(", .param .b{} p{}", 8 * bytes_of(kernel_.parameters[i]), i);
    }
    return text(".visible .entry {}(.param .b64 buffer{}) {{{}{}  {}\n{}  ret;\n}}\n", kernel_.name, parameters,
                kPrologue, before_, body, after_);
  }

 private:
  std::string substitute(std::string_view snippet) {
    std::string result;
    for (size_t i = 0; i < snippet.size(); ++i) {
      const char mark = snippet[i];
      if ((mark != '$' && mark != '#' && mark != '&') || i + 1 == snippet.size()) {
        result += mark;
        continue;
      }
      const char letter = snippet[++i];
      const int count = i + 1 < snippet.size() && std::isdigit(snippet[i + 1]) != 0 ? snippet[++i] - '0' : 1;
      for (int n = 0; n < count; ++n)
        result += (n == 0 ? "" : ", ") + (mark == '$' ? input(letter) : output(letter, mark == '&'));
    }
    return result;
  }

  std::string fresh(char type) { return text("%{}_v{}", register_type(type), registers_++); }

  // Emits `result = operation(sources)` before the snippet.
  std::string compute(char type, std::string_view operation, std::string_view sources) {
    std::string result = fresh(type);
    before_ += text("  {} {}, {};\n", operation, result, sources);
    return result;
  }

  // Returns the address of the thread's part.
  std::string add_field(Role role, char type, u32 bytes) {
    kernel_.fields.push_back({role, type, kernel_.buffer_bytes, bytes});
    const std::string base = compute('l', "mad.wide.u32", text("%thread, {}, %buffer", bytes));
    return text("{}+{}", base, std::exchange(kernel_.buffer_bytes, kernel_.buffer_bytes + kernel_.threads * bytes));
  }

  // A predicate travels as a word.
  std::string bring(char type, std::string_view operation, std::string_view source) {
    const char carrier = type == 'p' ? 'r' : type;
    const std::string value = compute(carrier, text("{}.{}", operation, register_type(carrier)), source);
    return type == 'p' ? compute('p', "setp.ne.b32", value + ", 0") : value;
  }

  std::string loaded(char type) {
    return bring(type, "ld.global", text("[{}]", add_field(Role::kInput, type, bytes_of(type))));
  }

  std::string parameter(char type) {
    kernel_.parameters += type;
    return bring(type, "ld.param", text("[p{}]", kernel_.parameters.size() - 1));
  }

  std::string input(char letter) {
    const auto type = static_cast<char>(std::tolower(letter));
    if (kValueTypes.find(type) == std::string_view::npos) return special(letter);
    if (letter != type || kernel_.index == 0) return loaded(type);
    if (kernel_.index == 1) return parameter(type);
    const u64 form = random_.below(8);
    if (form == 0) return bring(type, "mov", text("{:#x}", draw(random_, type, Spread::kEdges)));
    const std::string value = form <= 2 ? parameter(type) : loaded(type);
    const std::vector<std::string_view> changes = sign_changes(type);
    if (changes.empty() || !random_.one_in(3)) return value;
    return compute(type, changes[random_.below(changes.size())], value);
  }

  std::string output(char type, bool is_also_input) {
    const char carrier = type == 'p' ? 'r' : type;
    const std::string address = add_field(is_also_input ? Role::kMemory : Role::kOutput, type, bytes_of(type));
    // Lanes that skip the snippet must keep what they had.
    std::string result = guarded_ || is_also_input ? bring(type, "ld.global", text("[{}]", address)) : fresh(type);
    const std::string stored = type == 'p' ? fresh(carrier) : result;
    if (type == 'p') after_ += text("  selp.b32 {}, 1, 0, {};\n", stored, result);
    after_ += text("  st.global.{} [{}], {};\n", register_type(carrier), address, stored);
    return result;
  }

  // A number below 64, which odd kernels share among their threads.
  std::string choice() { return kernel_.index % 2 == 1 ? parameter('i') : loaded('i'); }

  bool names(std::string_view word) const { return kernel_.variant->snippet.find(word) != std::string::npos; }

  // Memory holds values of a floating-point type that the snippet names.
  std::string add_memory() {
    const char type = names(".f64") ? 'd' : names(".f32") ? 'f' : names(".bf16") ? 'y' : names(".f16") ? 'x' : 'r';
    return add_field(Role::kMemory, type, 64);
  }

  static std::string copy(std::string_view to_space, std::string_view to, std::string_view from_space,
                          std::string_view from, unsigned bytes) {
    std::string lines;
    for (unsigned at = 0; at < bytes; at += 16) {
      lines += text("  ld.{}.v2.b64 {{%u0, %u1}}, [{}+{}];\n  st.{}.v2.b64 [{}+{}], {{%u0, %u1}};\n", from_space, from,
                    at, to_space, to, at);
    }
    return lines;
  }

  std::string global_memory() {
    std::string address = add_memory();
    address.replace(address.find('+'), 1, ", ");
    return compute('l', "add.s64", address);
  }

  std::string shared_memory() {
    const std::string home = global_memory();
    before_ += text("  .shared .align 16 .b8 tile[{}];\n", 64 * kernel_.threads);
    std::string address = compute('l', "mad.wide.u32", "%thread, 64, " + compute('l', "mov.u64", "tile"));
    before_ += copy("shared", address, "global", home, 64) + "  bar.sync 0;\n";
    after_ += "  bar.sync 0;\n" + copy("global", home, "shared", address, 64);
    return address;
  }

  std::string matrix_descriptor() {
    const char type = names(".tf32") ? 'f' : names(".bf16") ? 'y' : names(".e4m3") ? 'q' : names(".f16") ? 'x' : 'r';
    const std::string home = add_field(Role::kInput, type, 128);
    before_ += text("  .shared .align 1024 .b8 matrices[{}];\n", 128 * kernel_.threads);
    const std::string base = compute('l', "mov.u64", "matrices");
    const std::string address = compute('l', "mad.wide.u32", "%thread, 128, " + base);
    before_ += copy("shared", address, "global", home, 128) + "  fence.proxy.async;\n  bar.sync 0;\n";
    return compute('l', "bfe.u64", base + ", 4, 14");
  }

  // An offset that ptxas cannot know keeps the array out of registers.
  std::string local_memory() {
    const std::string home = global_memory();
    before_ += "  .local .align 16 .b8 stack[64];\n";
    const std::string base = compute('l', "mov.u64", "stack");
    before_ += copy("local", base, "global", home, 64);
    after_ += copy("global", home, "local", base, 64);
    return compute('l', "mad.wide.u32", text("{}, 16, {}", compute('r', "and.b32", choice() + ", 3"), base));
  }

  std::string generic_address(bool may_be_local) {
    const std::string chosen = choice();
    std::string address = compute('l', "cvta.global.u64", special('g'));
    const auto take_below = [&](unsigned bound, std::string_view conversion, char letter) {
      const std::string other = compute('l', conversion, special(letter));
      const std::string taken = compute('p', "setp.lt.u32", text("{}, {}", chosen, bound));
      address = compute('l', "selp.b64", text("{}, {}, {}", other, address, taken));
    };
    take_below(38, "cvta.shared.u64", 'm');
    if (may_be_local) take_below(18, "cvta.local.u64", 'k');
    return address;
  }

  std::string make_special(char letter) {
    switch (letter) {
      case 'g': return global_memory();
      case 'm': return shared_memory();
      case 'G': add_memory(); return compute('l', "add.s64", text("%buffer, {}", kernel_.fields.back().offset));
      case 'M': special('m'); return compute('l', "mov.u64", "tile");
      case 'o': return matrix_descriptor();
      case 'k': return local_memory();
      case 'a':
      case 'e': return generic_address(letter == 'a');
      case 'z':
      case 'Z': return loaded(letter);
      case 'n': {
        special('m');
        const std::string other = compute('r', "xor.b32", "%thread, 37");
        return compute('l', "mad.wide.u32", text("{}, 64, {}", other, compute('l', "mov.u64", "tile")));
      }
      case 'c': {
        const std::string entry = choice();
        return compute('l', "mad.wide.u32", text("{}, 8, {}", entry, compute('l', "mov.u64", "table")));
      }
      case 't': return compute('r', "shl.b32", "0xff, " + compute('r', "and.b32", "%thread, 24"));
      default:
        throw BadInput({text("bad pattern '{}'", kernel_.variant->snippet), text("${} is no input", letter),
                        "see tools/differential/pattern.h"});
    }
  }

  std::string special(char letter) {
    if (!specials_.contains(letter)) specials_.emplace(letter, make_special(letter));
    return specials_.at(letter);
  }

  Kernel& kernel_;
  Random random_;
  bool guarded_ = false;
  unsigned registers_ = 0;
  std::string before_, after_;
  std::map<char, std::string> specials_;
};

}  // namespace

std::string Kernel::title() const { return text("{} {} '{}'", variant->opcode, name, variant->snippet); }

Kernel generate(const Variant& variant, unsigned index) {
  Kernel kernel{.variant = &variant,
                .index = index,
                .threads = variant.snippet.find("wgmma") == std::string::npos ? 64U : 128U,
                .seed = variant.key * kKernelsPerVariant + index,
                .name = text("{}_{:012x}_{}", variant.opcode, variant.key, index)};
  kernel.ptx = Generator(kernel).run();
  return kernel;
}

}  // namespace wg::differential
