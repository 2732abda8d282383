#include "command/debugger/symbols/source_types.h"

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

const Type* SourceTypes::parse(const std::string& spelling, unsigned depth) const {
  const Type* type =
      types_.parse(spelling, [&](const std::string& name) { return depth < 4 ? structure(name, depth + 1) : nullptr; });
  return type == nullptr && spelling.find('*') != std::string::npos && !spelling.ends_with(']') ? types_.parse("void*")
                                                                                                : type;
}

// Eight bytes of which nothing at all is known are most often a pointer.
const Type* SourceTypes::of_parameter(const std::vector<std::string>& spellings, u64 bytes) const {
  for (const std::string& spelling : spellings) {
    if (const Type* type = parse(spelling); type != nullptr && type->bytes() == bytes) return type;
  }
  if (bytes == sizeof(u64) && joined(spellings, "").empty()) return types_.parse("void*");
  const Type* unit = types_.number(bytes % 4 == 0 ? Element::kI32 : Element::kU8);
  return bytes == unit->bytes() ? unit : types_.array_of(unit, bytes / unit->bytes());
}

const Type* SourceTypes::of_variable(const std::string& name, u64 bytes) const {
  for (const SourceText& source : sources_) {
    for (const std::string& spelling : source.types_of_variable(name)) {
      const Type *whole = parse(spelling), *element = parse(spelling.substr(0, spelling.find('[')));
      if (whole != nullptr && whole->bytes() == bytes) return whole;
      const bool is_array = spelling.ends_with(']') && element != nullptr && element->bytes() != 0;
      if (is_array && bytes % element->bytes() == 0) return types_.array_of(element, bytes / element->bytes());
    }
  }
  return types_.array_of(types_.number(Element::kU8), bytes);
}

const Type* SourceTypes::structure(const std::string& name, unsigned depth) const {
  for (const SourceText& source : sources_) {
    Type type{.kind = Type::Kind::kStruct, .name = name};
    for (const Declared& member : source.members_of(name)) {
      const Type* own = parse(member.type, depth);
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
