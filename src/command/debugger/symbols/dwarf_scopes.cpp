// Opens the information, and reads its scopes.
#include <dwarf.h>

#include "code/debug_info/line_table.h"
#include "command/debugger/symbols/dwarf.h"
#include "command/debugger/symbols/names.h"
#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

constexpr unsigned kDeepestScope = 200;

// R_CUDA_32, R_CUDA_64, and the same two for generic addresses.
size_t bytes_of(const binary::Relocation& relocation) {
  return relocation.type == 1 || relocation.type == 3 ? 4 : relocation.type == 2 || relocation.type == 4 ? 8 : 0;
}

std::string linked_copy(Bytes cubin, const binary::Elf& elf) {
  std::string copy(as_text(cubin));
  const std::vector<binary::Symbol> symbols = elf.symbols();
  for (const binary::Section& section : elf.sections()) {
    if (!binary::Elf::holds_relocations(section)) continue;
    const binary::Section& target = elf.section(section.info);
    if (!target.name.starts_with(".debug_")) continue;
    for (const binary::Relocation& relocation : binary::Elf::relocations(section)) {
      const size_t size = bytes_of(relocation);
      if (size == 0 || relocation.symbol >= symbols.size()) continue;
      const Bytes field = ByteReader(target.bytes, "cubin").slice(relocation.offset, size);
      const binary::Symbol& symbol = symbols[relocation.symbol];
      auto value = static_cast<u64>(relocation.addend);
      if (relocation.addend_in_place) std::memcpy(&value, field.data(), size);
      value += symbol.value;
      if (symbol.section < elf.sections().size() && elf.section(symbol.section).name.starts_with(".text."))
        value += u64{symbol.section} << 32;
      std::memcpy(&copy[static_cast<size_t>(field.data() - cubin.data())], &value, size);
    }
  }
  return copy;
}

debug_info::SourceLine call_of(Dwarf_Die& inlined) {
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  const bool has_files =
      dwarf_diecu(&inlined, &unit, nullptr, nullptr) != nullptr && dwarf_getsrcfiles(&unit, &files, nullptr) == 0;
  const char* path =
      has_files ? dwarf_filesrc(files, number_in(inlined, DW_AT_call_file).value_or(0), nullptr, nullptr) : nullptr;
  return {debug_info::unescaped_path(path != nullptr ? path : ""),
          low_word(number_in(inlined, DW_AT_call_line).value_or(0))};
}

Scope scope_of(Dwarf_Die& die, int tag) {
  Scope scope{.kind = tag == DW_TAG_subprogram      ? Scope::Kind::kFunction
                      : tag == DW_TAG_lexical_block ? Scope::Kind::kBlock
                                                    : Scope::Kind::kInlined,
              .name = name_in(die),
              .die = die};
  if (scope.kind == Scope::Kind::kInlined) scope.call = call_of(die);
  Dwarf_Addr base = 0, first = 0, end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &first, &end)) > 0;) {
    scope.first = scope.end == 0 ? first : std::min<u64>(scope.first, first);
    scope.end = std::max<u64>(scope.end, end);
  }
  return scope;
}

bool holds(const Scope& scope, u64 address) {
  Dwarf_Die die = scope.die;
  return address >= scope.first && address < scope.end && dwarf_haspc(&die, address) == 1;
}

}  // namespace

std::optional<u64> number_in(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &value) == 0 ? std::optional(value)
                                                                                     : std::nullopt;
}

std::string text_in(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* letters = dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
  return letters != nullptr ? letters : "";
}

// nvcc gives a symbol as the name of whatever is in a namespace.
std::string name_in(const Dwarf_Die& die) { return plain_name(text_in(die, DW_AT_name)); }

Dwarf_Off unit_of(Dwarf_Die die) { return dwarf_dieoffset(&die) - dwarf_cuoffset(&die); }

std::vector<Dwarf_Die> children_of(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&die, &child); status == 0; status = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

DwarfInfo::DwarfInfo(Bytes cubin, Types& types) : types_(types) {
  try {
    const binary::Elf elf(cubin);
    if (elf.find(".debug_info") == nullptr) return;
    linked_ = linked_copy(cubin, elf);
    registers_.emplace(elf);
  } catch (const BadInput&) {
    return;
  }
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(linked_.data(), linked_.size()));
  if (elf_ != nullptr) dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  Dwarf_CU* unit = nullptr;
  Dwarf_Die top;
  while (dwarf_ != nullptr && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &top, nullptr) == 0)
    read(top, nullptr, 0);
}

void DwarfInfo::read(Dwarf_Die& parent, Scope* scope, unsigned depth) {
  if (depth > kDeepestScope) return;
  for (Dwarf_Die& die : children_of(parent)) {
    switch (const int tag = dwarf_tag(&die)) {
      case DW_TAG_variable:
      case DW_TAG_formal_parameter:
        (scope != nullptr ? scope->variables : globals_).push_back({name_in(die), tag == DW_TAG_formal_parameter, die});
        has_variables_ = true;
        break;
      case DW_TAG_subprogram:
      case DW_TAG_inlined_subroutine:
      case DW_TAG_lexical_block: {
        Scope inner = scope_of(die, tag);
        if (inner.end == 0 || (tag != DW_TAG_subprogram && scope == nullptr)) break;
        read(die, &inner, depth + 1);
        (tag == DW_TAG_subprogram ? functions_.emplace_back() : scope->inner.emplace_back()) = std::move(inner);
        break;
      }
      case DW_TAG_enumeration_type:
        for (const Dwarf_Die& value : children_of(die)) enumerations_[std::string(last_part(name_in(value)))] = die;
        [[fallthrough]];
      case DW_TAG_typedef: named_types_.try_emplace(name_in(die), die); break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type: named_types_.try_emplace(name_in(die), die); [[fallthrough]];
      case DW_TAG_namespace: read(die, nullptr, depth + 1); break;
      default: break;
    }
  }
}

std::vector<const Scope*> DwarfInfo::scopes_at(u64 address) const {
  const auto holds_it = [&](const Scope& scope) { return holds(scope, address); };
  const auto function = std::ranges::find_if(functions_, holds_it);
  if (function == functions_.end()) return {};
  std::vector<const Scope*> scopes{&*function};
  while (true) {
    const std::vector<Scope>& inner = scopes.back()->inner;
    const auto next = std::ranges::find_if(inner, holds_it);
    if (next == inner.end()) return scopes;
    scopes.push_back(&*next);
  }
}

// The body is a block of its own if it has variables.
u64 DwarfInfo::end_of_prologue(const Scope& function) const {
  const auto first = std::ranges::min_element(function.inner, {}, &Scope::first);
  return first == function.inner.end() ? function.first : first->first;
}

}  // namespace wg::debugger
