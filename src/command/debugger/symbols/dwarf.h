// The functions, variables and types of a cubin that was built with -G, through libdw.
#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "code/debug_info/source_line.h"
#include "command/debugger/symbols/register_map.h"

namespace wg::debugger {

// A cubin is not linked, so every function starts at 0. Here an address has its section's number in the high word.
struct Scope {
  enum class Kind : u8 { kFunction, kInlined, kBlock };

  struct Variable {
    std::string name;
    bool is_parameter = false;
    Dwarf_Die die{};
  };

  Kind kind = Kind::kBlock;
  std::string name;
  Dwarf_Die die{};
  u64 first = 0, end = 0;
  debug_info::SourceLine call;  // Of one that is inlined.
  std::vector<Variable> variables;
  std::vector<Scope> inner;
};

class DwarfInfo {
 public:
  // Gives the address of the variable with this symbol in global memory.
  using AddressOf = std::function<std::optional<u64>(std::string_view symbol)>;

  // It has no scopes if there is no such information, or none that can be read.
  DwarfInfo(Bytes cubin, Types& types);

  // Triton describes its functions too, but has no variables.
  bool has_variables() const { return has_variables_; }
  // Outermost first.
  std::vector<const Scope*> scopes_at(u64 address) const;
  const std::vector<Scope::Variable>& globals() const { return globals_; }
  // Where a function's parameters are in place.
  u64 end_of_prologue(const Scope& function) const;

  const Type* type_of(const Dwarf_Die& die);
  const Type* type_named(const std::string& name);
  std::optional<Value> enumerator(const std::string& name);
  // Before the instruction at an address of the named section.
  Value value_of(const Scope::Variable& variable, std::string_view section, u64 address, const AddressOf& address_of);

 private:
  void read(Dwarf_Die& parent, Scope* scope, unsigned depth);
  const Type* read_type(Dwarf_Die die, unsigned depth);
  const Type* referred_type(Dwarf_Die die, unsigned depth);
  void read_members(Dwarf_Die& die, Type& type, unsigned depth);
  const Type* read_array(Dwarf_Die& die, unsigned depth);

  Types& types_;
  std::string linked_;
  std::optional<RegisterMap> registers_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};

  std::deque<Scope> functions_;
  std::vector<Scope::Variable> globals_;
  bool has_variables_ = false;
  std::map<std::string, Dwarf_Die> named_types_;
  std::map<std::string, Dwarf_Die> enumerations_;  // By the names of their values.
  std::map<Dwarf_Off, const Type*> read_types_;
};

// Attributes of a DIE, or of the one that it is an instance of.
std::optional<u64> number_in(Dwarf_Die die, unsigned attribute);
std::string text_in(Dwarf_Die die, unsigned attribute);
std::string name_in(const Dwarf_Die& die);
Dwarf_Off unit_of(Dwarf_Die die);
std::vector<Dwarf_Die> children_of(Dwarf_Die die);

}  // namespace wg::debugger
