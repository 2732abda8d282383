#include "command/debugger/symbols/source_types.h"

#include "command/debugger/symbols/names.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

u64 alignment_of(const Type& declared) {
  const Type& type = declared.bare();
  u64 alignment = type.kind == Type::Kind::kArray ? alignment_of(*type.target) : type.is_scalar() ? type.bytes() : 1;
  for (const Type::Member& member : type.members) alignment = std::max(alignment, alignment_of(*member.type));
  const bool is_vector =
      !type.members.empty() && records::element_named(type.name) && std::has_single_bit(type.members.size());
  return is_vector ? std::min<u64>(type.size, 16) : alignment;
}

}  // namespace

const Type* SourceTypes::parse(const std::string& spelling, const Viewpoint& from, unsigned depth) const {
  constexpr unsigned kDeepest = 6;
  const Type* type = types_.parse(
      spelling, [&](const std::string& name) { return depth < kDeepest ? named(name, from, depth + 1) : nullptr; });
  return type == nullptr && spelling.find('*') != std::string::npos && !spelling.ends_with(']') ? types_.parse("void*")
                                                                                                : type;
}

// Eight bytes of which nothing at all is known are most often a pointer.
const Type* SourceTypes::of_parameter(const std::vector<std::string>& spellings, const Viewpoint& from,
                                      u64 bytes) const {
  for (const std::string& spelling : spellings) {
    if (const Type* type = parse(spelling, from); type != nullptr && type->bytes() == bytes) return type;
  }
  if (bytes == sizeof(u64) && joined(spellings, "").empty()) return types_.parse("void*");
  const Type* unit = types_.number(bytes % 4 == 0 ? Element::kI32 : Element::kU8);
  return bytes == unit->bytes() ? unit : types_.array_of(unit, bytes / unit->bytes());
}

const Type* SourceTypes::sized(const std::string& spelling, const Viewpoint& from, u64 bytes) const {
  const Type* whole = parse(spelling, from);
  if (whole != nullptr || !spelling.ends_with(']'))
    return whole != nullptr && whole->bytes() == bytes ? whole : nullptr;
  const std::string base = spelling.substr(0, spelling.find('['));
  const Type* element = parse(base + spelling.substr(spelling.find(']') + 1), from);
  if (element == nullptr) element = parse(base, from);
  const bool fits = element != nullptr && element->bytes() != 0 && bytes % element->bytes() == 0;
  return fits ? types_.array_of(element, bytes / element->bytes()) : nullptr;
}

const Type* SourceTypes::of_variable(const std::string& name, const Viewpoint& from, u64 bytes) const {
  std::vector<Declared> all;
  for (const SourceText& source : sources_)
    std::ranges::move(source.variables_named(name, from), std::back_inserter(all));
  std::map<std::string, const Type*> fitting;
  for (const Declared& each : best_of(all, [&](const Declared& one) { return nearness(one.scope, from.scope); })) {
    const Type* type = sized(each.type, each.scope == from.scope ? from : Viewpoint{each.scope}, bytes);
    if (type != nullptr) fitting[type->spelling()] = type;
  }
  return fitting.size() == 1 ? fitting.begin()->second
                             : &types_.add({.kind = Type::Kind::kUnknown, .name = "unknown", .size = bytes});
}

const Type* SourceTypes::named(const std::string& name, const Viewpoint& from, unsigned depth) const {
  for (const SourceText& source : sources_) {
    const std::optional<SourceText::Definition> found = source.type_named(name, from);
    if (!found) continue;
    const Viewpoint inside = found->scope == from.scope ? from : Viewpoint{found->scope};
    if (!found->alias.empty()) return parse(found->alias, inside, depth);
    Type type{.kind = Type::Kind::kStruct, .name = name};
    for (const Declared& member : found->members) {
      const Type* own = parse(member.type, inside, depth);
      if (own == nullptr || own->bytes() == 0) return nullptr;
      type.members.push_back({member.name, own, round_up(type.size, alignment_of(*own))});
      type.size = type.members.back().offset + own->bytes();
    }
    type.size = round_up(type.size, alignment_of(type));
    if (type.size != 0) return &types_.add(std::move(type));
  }
  return nullptr;
}

}  // namespace wg::debugger
