#include "code/debug_info/host_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <memory>

#include "support/text.h"

namespace wg::debug_info {
namespace {

constexpr int kDeepestScope = 500;

// Some distributions name a server of debug information for everyone, and libdw would ask it about the user's binary.
class WithoutServers {
 public:
  WithoutServers() { unsetenv(kVariable); }
  WithoutServers(const WithoutServers&) = delete;
  WithoutServers& operator=(const WithoutServers&) = delete;
  ~WithoutServers() {
    if (servers_) setenv(kVariable, servers_->c_str(), 1);
  }

 private:
  static constexpr const char* kVariable = "DEBUGINFOD_URLS";
  std::optional<std::string> servers_ = environment(kVariable);
};

std::string text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* value = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return value == nullptr ? "" : value;
}

u32 number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return low_word(value);
}

// For each address, the function that holds it and then those inlined there, outermost first. libdw's own search
// passes over a function that is described inside another, as a lambda is.
using Scopes = std::map<u64, std::vector<Dwarf_Die>>;

void find_scopes(Dwarf_Die& parent, Scopes& scopes, int depth = 0) {
  Dwarf_Die die;
  if (depth > kDeepestScope || dwarf_child(&parent, &die) != 0) return;
  do {
    if (const int tag = dwarf_tag(&die); tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
      for (auto& [address, functions] : scopes) {
        if (dwarf_haspc(&die, address) == 1) functions.push_back(die);
      }
    }
    find_scopes(die, scopes, depth + 1);
  } while (dwarf_siblingof(&die, &die) == 0);
}

// A file's name is relative to the folder in which its unit was compiled.
SourceLine line_in(Dwarf_Die& unit, const char* file, u32 line) {
  if (file == nullptr || line == 0) return {};
  return {Path(text_of(unit, DW_AT_comp_dir)) / file, line};
}

InlineChain chain_at(Dwarf_Die& unit, u64 address, std::vector<Dwarf_Die>& functions, const std::string& symbol) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int number = 0;
  dwarf_lineno(row, &number);
  InlineChain chain{line_in(unit, dwarf_linesrc(row, nullptr, nullptr), static_cast<u32>(number))};
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  for (; !functions.empty() && dwarf_tag(&functions.back()) == DW_TAG_inlined_subroutine; functions.pop_back()) {
    Dwarf_Die& inlined = functions.back();
    const std::string mangled = text_of(inlined, DW_AT_linkage_name);
    chain.back().function = mangled.empty() ? text_of(inlined, DW_AT_name) : demangled(mangled);
    const char* file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr);
    chain.push_back(line_in(unit, file, number_of(inlined, DW_AT_call_line)));
  }
  // A symbol may have a suffix, such as `.cold`, and a function that is static has no other mangled name.
  const std::string mangled = functions.empty() ? "" : text_of(functions.back(), DW_AT_linkage_name);
  chain.back().function = demangled(mangled.empty() ? symbol.substr(0, symbol.find('.')) : mangled);
  return chain;
}

}  // namespace

std::map<u64, InlineChain> host_lines(const Path& binary, const std::set<u64>& addresses) {
  const WithoutServers offline;
  static const Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_standard_find_debuginfo};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session.get(), "", binary.c_str(), -1, 0, true);
  if (module == nullptr) return {};
  dwfl_report_end(session.get(), nullptr, nullptr);

  std::map<u64, InlineChain> found;
  std::map<u64, std::string> symbols;
  for (const u64 address : addresses) {
    const char* symbol = dwfl_module_addrname(module, address);
    if (symbol == nullptr) continue;
    symbols[address] = symbol;
    found[address] = {{.function = demangled(symbol)}};
  }

  // Clang writes no index of addresses, so each unit is asked.
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    Scopes scopes;
    for (const u64 address : addresses) {
      if (dwarf_haspc(unit, address) == 1) scopes.try_emplace(address);
    }
    if (!scopes.empty()) find_scopes(*unit, scopes);
    for (auto& [address, functions] : scopes) found[address] = chain_at(*unit, address, functions, symbols[address]);
  }
  return found;
}

}  // namespace wg::debug_info
