#include "command/debugger/values/type.h"

#include "support/text.h"

namespace wg::debugger {
namespace {

using Kind = Type::Kind;
using wire::Space;

constexpr std::array<std::string_view, 12> kNumberNames{"signed char", "unsigned char", "short", "unsigned short",
                                                        "int",         "unsigned int",  "long",  "unsigned long",
                                                        "__half",      "__nv_bfloat16", "float", "double"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kOtherNames{{
    {"int8_t", "i8"},
    {"uint8_t", "u8"},
    {"int16_t", "i16"},
    {"uint16_t", "u16"},
    {"int32_t", "i32"},
    {"uint32_t", "u32"},
    {"int64_t", "i64"},
    {"uint64_t", "u64"},
    {"size_t", "u64"},
    {"c10::Half", "f16"},
    {"c10::BFloat16", "bf16"},
    {"nv_bfloat16", "bf16"},
}};

constexpr std::array<std::pair<std::string_view, Space>, 6> kSpaces{{{"@generic", Space::kGeneric},
                                                                     {"@global", Space::kGeneric},
                                                                     {"@shared", Space::kShared},
                                                                     {"@local", Space::kLocal},
                                                                     {"@constant", Space::kConstant},
                                                                     {"@parameter", Space::kConstant}}};

constexpr auto kIgnored =
    std::to_array<std::string_view>({"const", "volatile", "struct", "class", "enum", "union", "restrict", "__restrict",
                                     "__restrict__", "__grid_constant__"});

std::string prefix_of(Space space) {
  return space == Space::kGeneric
             ? ""
             : text("{} ", std::ranges::find(kSpaces, space, &std::pair<std::string_view, Space>::second)->first);
}

// C writes a declarator inside out.
std::string spell(const Type& type, const std::string& declarator) {
  if (type.kind == Kind::kArray) {
    const bool needs_brackets = declarator.starts_with('*') || declarator.starts_with('&');
    return spell(*type.target, text("{}[{}]", needs_brackets ? text("({})", declarator) : declarator,
                                    type.size != 0 ? std::to_string(type.size) : ""));
  }
  if (type.kind == Kind::kPointer) return prefix_of(type.space) + spell(*type.target, "*" + declarator);
  if (type.kind == Kind::kReference) return spell(*type.target, "&" + declarator);
  if (type.kind == Kind::kAlias && type.name == "const") {
    const bool is_pointer = type.target->kind == Kind::kPointer;
    return is_pointer ? spell(*type.target, " const" + declarator) : "const " + spell(*type.target, declarator);
  }
  if (type.kind == Kind::kAlias && type.name.empty()) return spell(*type.target, declarator);
  return (type.name.empty() ? "struct {...}" : type.name) + (declarator.empty() ? "" : " " + declarator);
}

}  // namespace

u64 Type::bytes() const {
  const Type& type = bare();
  if (type.is_scalar()) return records::size_of(type.element);
  return type.kind == Kind::kArray ? type.size * type.target->bytes() : type.size;
}

std::string Type::spelling() const { return spell(*this, ""); }

const Type* Types::number(Element element) {
  return &add({Kind::kNumber, std::string(kNumberNames.at(static_cast<size_t>(element))), element});
}

const Type* Types::pointer_to(const Type* target, Space space) {
  return &add({.kind = Kind::kPointer, .element = Element::kU64, .target = target, .space = space});
}

const Type* Types::array_of(const Type* element, u64 length) {
  return &add({.kind = Kind::kArray, .target = element, .size = length});
}

const Type* Types::vector_of(std::string name, Element element, u64 length) {
  const u64 each = records::size_of(element);
  Type& vector = add({.kind = Kind::kStruct, .name = std::move(name), .size = length * each});
  for (u64 index = 0; index < length; ++index)
    vector.members.push_back({{"xyzw"[index]}, number(element), index * each});
  return &vector;
}

bool Types::is_type_word(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"});
  return std::ranges::count(kWords, word) + std::ranges::count(kIgnored, word) != 0;
}

const Type* Types::named(const std::string& name, const Lookup& lookup) {
  if (name == "void") return &add({Kind::kVoid, name});
  if (name == "bool") return boolean();
  if (name == "char" || name == "signed char") return &add({Kind::kChar, name, Element::kI8});
  if (const Type* own = lookup ? lookup(name) : nullptr) return own;
  if (name == "dim3") return vector_of(name, Element::kU32, 3);

  std::string_view known = name;
  if (known.starts_with("std::")) known.remove_prefix(5);
  if (known.starts_with("signed ")) known.remove_prefix(7);
  if (known.ends_with("long int") || known.ends_with("short int")) known.remove_suffix(4);
  const auto* other = std::ranges::find(kOtherNames, known, &std::pair<std::string_view, std::string_view>::first);
  if (other != kOtherNames.end()) known = other->second;
  const std::optional<Element> element = records::element_named(known);
  if (!element) return nullptr;
  const bool is_vector =
      known.back() >= '1' && known.back() <= '4' && records::element_named(known.substr(0, known.size() - 1));
  return is_vector ? vector_of(name, *element, static_cast<u64>(known.back() - '0'))
                   : &add({Kind::kNumber, name, *element});
}

const Type* Types::parse(std::string_view spelling, const Lookup& lookup) {
  const size_t template_end = spelling.rfind('>');
  const size_t base_end = std::min(
      spelling.find_first_of("*&[(", template_end == std::string_view::npos ? 0 : template_end), spelling.size());
  Space space = Space::kGeneric;
  bool is_const = false;
  std::vector<std::string> words;
  for (const std::string_view word : split(spelling.substr(0, base_end), ' ')) {
    const auto* qualifier = std::ranges::find(kSpaces, word, &std::pair<std::string_view, Space>::first);
    if (qualifier != kSpaces.end()) space = qualifier->second;
    is_const = is_const || word == "const";
    if (qualifier == kSpaces.end() && std::ranges::count(kIgnored, word) == 0) words.emplace_back(word);
  }
  const std::string_view declarator = spelling.substr(base_end);
  const Type* type = words.empty() ? nullptr : named(joined(words, " "), lookup);
  if (type == nullptr) return nullptr;
  if (is_const) type = &add({.kind = Kind::kAlias, .name = "const", .target = type});

  const size_t group = std::min(declarator.find('('), declarator.size());
  const auto add_pointers = [&](std::string_view part) {
    for (auto count = std::ranges::count(part, '*') + std::ranges::count(part, '&'); count > 0; --count)
      type = pointer_to(type, std::exchange(space, Space::kGeneric));
  };
  add_pointers(declarator.substr(0, group));
  for (size_t end = declarator.rfind(']'); end != std::string_view::npos && end != 0;
       end = declarator.rfind(']', end - 1)) {
    const size_t start = declarator.rfind('[', end);
    const std::optional<u64> length =
        start < end ? parse_unsigned(trim(declarator.substr(start + 1, end - start - 1))) : std::nullopt;
    if (!length || *length > kGiB) return nullptr;
    type = array_of(type, *length);
  }
  add_pointers(declarator.substr(group));
  return type;
}

}  // namespace wg::debugger
