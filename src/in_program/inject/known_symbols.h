// The symbols that our libraries export, which are those of every CUDA release that we know.
#pragma once

#include <string_view>

namespace wg::inject {

// Each list is sorted, with a space before and after each name. As text, it costs a process's start no relocations.
#define WG_SYMBOL(name) #name " "
constexpr std::string_view kRuntimeSymbols = " "
#include "inject/runtime_symbols.inc"
    ;
constexpr std::string_view kDriverSymbols = " "
#include "inject/driver_symbols.inc"
    ;
constexpr std::string_view kNvmlSymbols = " "
#include "inject/nvml_symbols.inc"
    ;
#undef WG_SYMBOL

inline bool is_listed(std::string_view list, std::string_view symbol) {
  for (size_t at = list.find(symbol); at != std::string_view::npos; at = list.find(symbol, at + 1)) {
    if (list[at - 1] == ' ' && list[at + symbol.size()] == ' ') return true;
  }
  return false;
}

}  // namespace wg::inject
