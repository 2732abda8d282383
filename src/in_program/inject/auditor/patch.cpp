#include "in_program/inject/auditor/patch.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "code/binary/closed_handles.h"
#include "in_program/inject/auditor/stub_block.h"
#include "in_program/inject/known_symbols.h"

namespace wg::inject {
namespace {

constexpr u64 kPage = 4 * kKiB, kJumpBytes = 5;

// A debugger sets its breakpoint just after the prologue, which would be inside a jump at the very start. Where there
// is room, a two-byte hop passes over that place.
void write_jump(u8* at, u64 room, const u8* to) {
  constexpr u8 kHop = 32;
  if (room >= kHop + kJumpBytes) {
    store(at, std::array<u8, 2>{0xeb, kHop - 2});
    at += kHop;
  }
  *at = 0xe9;
  store(at + 1, static_cast<i32>(address_of(to) - address_of(at + kJumpBytes)));
}

void rebind(const LoadedFile& file, const std::vector<DynamicSymbol>& symbols,
            const std::vector<StubRequest>& requests) {
  const std::vector<const u8*> stubs = write_stubs(requests, file.base() + file.elf().find(".dynsym")->address);
  for (size_t i = 0; i < stubs.size(); ++i) file.rebind(symbols[i], stubs[i]);
}

// A library that we replace, the prefix that its symbols have before a capital, and those of them that ours exports.
struct Replaced {
  std::string_view library, prefix, exported;

  bool lacks(std::string_view symbol) const {
    const std::string_view plain = symbol.starts_with("__") ? symbol.substr(2) : symbol;
    return binary::has_api_prefix(plain, prefix) && !is_listed(exported, symbol);
  }
};

constexpr std::array kReplaced{
    Replaced{"libcudart", "cuda", kRuntimeSymbols},
    Replaced{"libcuda.so", "cu", kDriverSymbols},
    Replaced{"libnvidia-ml.so", "nvml", kNvmlSymbols},
#include "inject/replaced_libraries.inc"
};

}  // namespace

void redirect(const LoadedFile& file, const std::vector<EntryPoint>& entry_points) {
  if (entry_points.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(entry_points, {}, &EntryPoint::address);
  const u64 first = round_down(file.base() + lowest.address, kPage);
  const u64 length = file.base() + highest.address + std::max(highest.room, kJumpBytes) - first;
  std::vector<StubRequest> requests;
  requests.reserve(entry_points.size());
  for (const EntryPoint& entry : entry_points) requests.push_back({.symbol = entry.symbol});
  // The shortest entry point has room only for a jump that reaches 2 GiB.
  const std::vector<const u8*> stubs = write_stubs(requests, first);
  if (stubs.empty() || mprotect(pointer_to(first), length, PROT_READ | PROT_WRITE) != 0) return;
  for (size_t i = 0; i < entry_points.size(); ++i)
    write_jump(pointer_to<u8>(file.base() + entry_points[i].address), entry_points[i].room, stubs[i]);
  mprotect(pointer_to(first), length, PROT_READ | PROT_EXEC);
}

void supply_unknown_imports(const LoadedFile& file, std::string_view name) {
  // One search rules out nearly every file.
  if (!file.mentions("libcu") && !file.mentions("libnvidia-ml") && !file.mentions("libnccl")) return;
  std::vector<Replaced> needed;
  std::ranges::copy_if(kReplaced, std::back_inserter(needed),
                       [&](const Replaced& replaced) { return file.mentions(replaced.library); });
  std::vector<DynamicSymbol> unknown;
  std::vector<StubRequest> requests;
  for (const DynamicSymbol& symbol : file.dynamic_functions()) {
    const auto lacks_it = [&](const Replaced& replaced) { return replaced.lacks(symbol.name); };
    if (symbol.is_defined || std::ranges::none_of(needed, lacks_it)) continue;
    unknown.push_back(symbol);
    requests.push_back({.symbol = std::string(symbol.name), .importer = std::string(name)});
  }
  if (!unknown.empty()) rebind(file, unknown, requests);
}

void divert_handles(const LoadedFile& library) {
  std::vector<DynamicSymbol> diverted;
  std::vector<StubRequest> requests;
  for (const DynamicSymbol& symbol : library.dynamic_functions()) {
    const binary::Diversion diversion = binary::diversion_of(symbol.name);
    if (!symbol.is_defined || diversion == binary::Diversion::kNever) continue;
    const u64 otherwise = diversion == binary::Diversion::kAlways ? 0 : library.base() + symbol.value;
    diverted.push_back(symbol);
    requests.push_back({.symbol = std::string(symbol.name), .otherwise = otherwise});
  }
  if (!diverted.empty()) rebind(library, diverted, requests);
}

}  // namespace wg::inject
