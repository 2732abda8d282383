// Reads types, each when it is first needed.
#include <dwarf.h>

#include "command/debugger/symbols/dwarf.h"
#include "command/debugger/symbols/names.h"

namespace wg::debugger {
namespace {

using Kind = Type::Kind;

constexpr unsigned kDeepestType = 300;

Element integer_of(u64 bytes, bool is_signed) {
  if (!std::has_single_bit(bytes) || bytes > sizeof(u64)) return Element::kUnknown;
  return static_cast<Element>(2 * std::countr_zero(bytes) + (is_signed ? 0 : 1));
}

Type base_type(const Dwarf_Die& die, std::string name, u64 bytes) {
  const u64 encoding = number_in(die, DW_AT_encoding).value_or(DW_ATE_unsigned);
  const bool is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
  const Element floating = bytes == 8   ? Element::kF64
                           : bytes == 4 ? Element::kF32
                           : bytes == 2 ? Element::kF16
                                        : Element::kUnknown;
  const Element element = encoding == DW_ATE_float
                              ? floating
                              : integer_of(bytes, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
  return {encoding == DW_ATE_boolean ? Kind::kBool
          : is_character             ? Kind::kChar
                                     : Kind::kNumber,
          std::move(name), element};
}

u64 offset_of(Dwarf_Die& member) {
  Dwarf_Attribute attribute;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &ops, &count) != 0 || count == 0)
    return 0;
  return ops[0].number;
}

// DWARF 2 counts a field's bits from the top of its storage, and later versions from the start of the structure.
void place_bit_field(const Dwarf_Die& die, Type::Member& member) {
  const u64 bits = number_in(die, DW_AT_bit_size).value_or(0), unit = 8 * member.type->bytes();
  if (bits == 0 || !member.type->is_scalar()) return;
  const std::optional<u64> from_top = number_in(die, DW_AT_bit_offset);
  const u64 first =
      from_top ? 8 * member.offset + unit - *from_top - bits : number_in(die, DW_AT_data_bit_offset).value_or(0);
  member.offset = first % unit + bits <= unit ? first / unit * (unit / 8) : first / 8;
  member.first_bit = low_word(first - 8 * member.offset);
  member.bits = low_word(std::min(bits, unit - member.first_bit));
}

}  // namespace

const Type* DwarfInfo::type_of(const Dwarf_Die& die) { return referred_type(die, 0); }

const Type* DwarfInfo::type_named(const std::string& name) {
  const auto found = named_types_.find(name);
  return found == named_types_.end() ? nullptr : read_type(found->second, 0);
}

std::optional<Value> DwarfInfo::enumerator(const std::string& name) {
  const auto found = enumerations_.find(std::string(last_part(name)));
  if (found == enumerations_.end()) return std::nullopt;
  const Type* type = read_type(found->second, 0);
  for (const auto& [own_name, number] : type->enumerators) {
    if (last_part(own_name) == found->first)
      return Value::computed(type, Term::constant(type->element, static_cast<u64>(number)));
  }
  return std::nullopt;
}

const Type* DwarfInfo::referred_type(Dwarf_Die die, unsigned depth) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  const bool has_one = dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr;
  return has_one && depth < kDeepestType ? read_type(type, depth + 1) : types_.parse("void");
}

// A type is noted only once it is whole, but for a pointer. So only pointers close circles, and sizes are finite.
const Type* DwarfInfo::read_type(Dwarf_Die die, unsigned depth) {
  const Dwarf_Off key = dwarf_dieoffset(&die);
  if (const auto known = read_types_.find(key); known != read_types_.end()) return known->second;
  const std::string name = name_in(die);
  const u64 bytes = number_in(die, DW_AT_byte_size).value_or(0);
  Type type{.name = name};
  switch (const int tag = dwarf_tag(&die)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: {
      Type& pointer = types_.add({.kind = tag == DW_TAG_pointer_type ? Kind::kPointer : Kind::kReference,
                                  .element = Element::kU64,
                                  .target = types_.parse("void")});
      read_types_[key] = &pointer;
      const Type* target = referred_type(die, depth);
      const Type* end = target;
      while (end != &pointer && end->target != nullptr) end = end->target;
      if (end != &pointer) pointer.target = target;
      return &pointer;
    }
    case DW_TAG_array_type: return read_types_[key] = read_array(die, depth);
    case DW_TAG_base_type:
      type = base_type(die, name, bytes);
      if (!type.is_scalar())
        return read_types_[key] = types_.array_of(types_.number(Element::kU64), bytes / sizeof(u64));
      break;
    case DW_TAG_const_type: type = {.kind = Kind::kAlias, .name = "const", .target = referred_type(die, depth)}; break;
    case DW_TAG_typedef:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type: type = {.kind = Kind::kAlias, .name = name, .target = referred_type(die, depth)}; break;
    case DW_TAG_enumeration_type:
      type = {Kind::kEnum, name, integer_of(bytes, true)};
      for (const Dwarf_Die& value : children_of(die))
        type.enumerators.emplace_back(name_in(value),
                                      static_cast<i64>(number_in(value, DW_AT_const_value).value_or(0)));
      break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      type = {.kind = Kind::kStruct, .name = name, .size = bytes};
      if (name == "__half" || name == "__nv_bfloat16")
        type = {Kind::kNumber, name, name == "__half" ? Element::kF16 : Element::kBF16};
      if (type.kind == Kind::kStruct) read_members(die, type, depth);
      break;
    default: type.name = name.empty() ? "void" : name;
  }
  return read_types_[key] = &types_.add(std::move(type));
}

// nvcc writes a base class as a member whose name starts with __b_.
void DwarfInfo::read_members(Dwarf_Die& die, Type& type, unsigned depth) {
  for (Dwarf_Die& child : children_of(die)) {
    const int tag = dwarf_tag(&child);
    // Numba's variables that change their type are variants.
    if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < kDeepestType) {
      const size_t first = type.members.size();
      read_members(child, type, depth + 1);
      if (tag == DW_TAG_variant && first < type.members.size())
        type.members[first].variant = number_in(child, DW_AT_discr_value);
    }
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&child, DW_AT_declaration) != 0) continue;
    const std::string name = text_in(child, DW_AT_name);
    Type::Member member{name.starts_with("__b_") ? "" : name, referred_type(child, depth), offset_of(child)};
    place_bit_field(child, member);
    type.members.push_back(std::move(member));
  }
}

const Type* DwarfInfo::read_array(Dwarf_Die& die, unsigned depth) {
  const Type* type = referred_type(die, depth);
  const std::vector<Dwarf_Die> ranges = children_of(die);
  for (const Dwarf_Die& range : std::views::reverse(ranges)) {
    const u64 length =
        number_in(range, DW_AT_count).value_or(number_in(range, DW_AT_upper_bound).value_or(~u64{0}) + 1);
    type = types_.array_of(type, length <= kGiB ? length : 0);
  }
  return ranges.empty() ? types_.array_of(type, 0) : type;
}

}  // namespace wg::debugger
