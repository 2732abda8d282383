#include "command/debugger/why/naming.h"

#include "support/text.h"

namespace wg::debugger {
namespace {

using Kind = wire::Cell::Kind;

constexpr u64 kSharedOffsetMask = 0xff'ffff;

// The part of a value that holds a byte.
Naming::Name part_of(std::string name, const Type& declared, u64 offset) {
  const Type& type = declared.bare();
  if (type.kind == Type::Kind::kArray && type.target->bytes() != 0)
    return part_of(text("{}[{}]", name, offset / type.target->bytes()), *type.target, offset % type.target->bytes());
  for (const Type::Member& member : type.members) {
    if (offset - member.offset < member.type->bytes())
      return part_of(member.name.empty() ? name : text("{}.{}", name, member.name), *member.type,
                     offset - member.offset);
  }
  if (type.kind == Type::Kind::kUnknown) return {text("byte {} of {}", offset, name)};
  return {std::move(name), type.element};
}

}  // namespace

Naming::Naming(Debugger& debugger, const wire::Launch& launch)
    : launch_(launch),
      types_(debugger.program().types()),
      sm_(debugger.program().module_of(debugger.inferior(), launch).cubin().target().sm) {
  const Context at_end(debugger.program(), debugger.history, debugger.inferior(), launch, std::nullopt, {});
  for (const auto& [name, value] : at_end.parameters()) {
    if (!value.address) continue;
    regions_.push_back({Kind::kConstant, value.address->value, value.type->bytes(), name, value.type});
    add_parameter(name, *value.type, value.address->value, 0);
  }
  for (const auto& [name, value, scope] : debugger.program().declarations_of(debugger.inferior(), launch).variables) {
    const Kind kind = value.space == wire::Space::kShared ? Kind::kShared : Kind::kGlobal;
    if (value.address) regions_.push_back({kind, value.address->value, value.type->bytes(), name, value.type});
  }
}

// Pointers may be inside a structure.
void Naming::add_parameter(const std::string& name, const Type& declared, u64 offset, unsigned depth) {
  const Type& type = declared.bare();
  if (type.kind == Type::Kind::kPointer && offset + sizeof(u64) <= launch_.constants.size())
    regions_.push_back({Kind::kGlobal, load<u64>(&launch_.constants[offset]), 0, name, type.target});
  for (const Type::Member& member : depth < 8 ? type.members : std::vector<Type::Member>())
    add_parameter(member.name.empty() ? name : text("{}.{}", name, member.name), *member.type, offset + member.offset,
                  depth + 1);
}

// The driver puts the launch's shape before the parameters.
Naming::Name Naming::of_constant(u64 offset) const {
  const u64 index = (offset - (sm_ >= 100 ? 0x360 : 0)) / sizeof(u32);
  if (index < 6) return {text("{}.{}", index < 3 ? "blockDim" : "gridDim", "xyz"[index % 3]), Element::kU32};
  return {};
}

Naming::Name Naming::of(const wire::Cell& cell, u64 allocation) const {
  const u64 address = cell.kind == Kind::kShared ? cell.address & kSharedOffsetMask : cell.address;
  const Region* nearest = nullptr;
  for (const Region& region : regions_) {
    if (region.kind != cell.kind || region.start > address) continue;
    if (address - region.start < region.size) return part_of(region.name, *region.type, address - region.start);
    const bool is_in_allocation = region.size == 0 && allocation != 0 && region.start >= allocation;
    if (is_in_allocation && (nearest == nullptr || region.start > nearest->start)) nearest = &region;
  }
  if (nearest != nullptr && nearest->type->bytes() != 0)
    return part_of(nearest->name, *types_.array_of(nearest->type, 0), address - nearest->start);
  if (nearest != nullptr) return {text("byte {} of {}", address - nearest->start, nearest->name)};
  switch (cell.kind) {
    case Kind::kGlobal: return {text("memory at {:#x}", address)};
    case Kind::kShared: return {text("$shared[{}]", address - launch_.shared_start)};
    case Kind::kTensor: return {text("column {} of tensor memory", address % 512)};
    case Kind::kConstant:
      return high_word(address) == 0 ? of_constant(address)
                                     : Name{text("c[{:#x}][{:#x}]", high_word(address), low_word(address))};
    default: return {};
  }
}

}  // namespace wg::debugger
