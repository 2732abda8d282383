#include "in_program/inject/runtime_layout.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "code/binary/libraries.h"
#include "in_program/inject/known_symbols.h"
#include "support/text.h"

namespace wg::inject {
namespace {

using Run = std::span<const RuntimeFunction>;

constexpr u32 kAbsent = ~0U;
constexpr auto kSymbolCount = static_cast<size_t>(std::ranges::count(kRuntimeSymbols, ' ') - 1);

struct ReleasedLayout {
  u32 release;
  std::array<u32, kSymbolCount> offsets;  // In the order of kRuntimeSymbols.
};

constexpr std::array kReleasedLayouts{
#include "inject/runtime_layouts.inc"
};

// Some releases are known from their shared runtime alone. A function of the static one may be this much longer or
// shorter, and the runs this much further apart or nearer.
constexpr u64 kLengthSlack = 16, kDistanceSlack = 64 * kKiB;

// Any runtime has more entry points, and longer ones on the whole. A file with fewer wraps some of the runtime's
// calls; one with shorter ones has trampolines to the shared runtime, as XLA does.
constexpr size_t kFewestEntryPoints = 300;
constexpr u64 kShortestMeanLength = 128;

u64 distance(u64 a, u64 b) { return std::max(a, b) - std::min(a, b); }

struct Fit {
  size_t first;  // The index of the run's first function among the starts.
  u64 misfit;    // The bytes by which the lengths differ, in all.
};

std::optional<u64> misfit_at(Run run, std::span<const u64> starts) {
  u64 misfit = 0;
  for (size_t i = 1; i < run.size(); ++i) {
    const u64 difference = distance(run[i].address - run[i - 1].address, starts[i] - starts[i - 1]);
    if (difference > kLengthSlack) return std::nullopt;
    misfit += difference;
  }
  return misfit;
}

// Among the places from `from` up to `to`.
std::optional<Fit> best_fit(Run run, std::span<const u64> starts, size_t from, size_t to) {
  std::optional<Fit> best;
  for (size_t first = from; first < to && first + run.size() <= starts.size(); ++first) {
    const std::optional<u64> misfit = misfit_at(run, starts.subspan(first));
    if (misfit && (!best || *misfit < best->misfit)) best = Fit{first, *misfit};
  }
  return best;
}

// The calls that nvcc emits come first, then the runtime's own functions, and then the API.
std::pair<Run, Run> runs_of(Run functions) {
  const auto gap_before = [&](size_t i) { return functions[i].address - functions[i - 1].address; };
  size_t widest = 1;
  for (size_t i = 2; i < functions.size(); ++i) {
    if (gap_before(i) > gap_before(widest)) widest = i;
  }
  return {functions.first(widest), functions.subspan(widest)};
}

struct Placement {
  RuntimeLayout layout;
  std::pair<u64, u64> misfit;  // Of the lengths, then of the distance between the runs.
};

std::optional<Placement> placement_of(const RuntimeLayout& candidate, std::span<const u64> starts) {
  if (candidate.functions.size() < kFewestEntryPoints) return std::nullopt;
  const auto [emitted, api] = runs_of(candidate.functions);
  const std::optional<Fit> api_fit = best_fit(api, starts, 0, starts.size());
  if (!api_fit) return std::nullopt;

  const u64 expected = starts[api_fit->first] - (api.front().address - emitted.front().address);
  const auto is_too_low = [&](u64 start) { return start + kDistanceSlack < expected; };
  const auto from = static_cast<size_t>(std::ranges::partition_point(starts, is_too_low) - starts.begin());
  const std::optional<Fit> emitted_fit = best_fit(emitted, starts, from, api_fit->first);
  if (!emitted_fit) return std::nullopt;

  Placement placement{{candidate.release, {}},
                      {api_fit->misfit + emitted_fit->misfit, distance(starts[emitted_fit->first], expected)}};
  for (const auto& [run, first] : {std::pair{emitted, emitted_fit->first}, {api, api_fit->first}}) {
    for (size_t i = 0; i < run.size(); ++i) {
      const size_t at = first + i;
      const u64 room = at + 1 < starts.size() ? starts[at + 1] - starts[at] : 0;
      placement.layout.functions.push_back({run[i].symbol, starts[at], room});
    }
  }
  return placement;
}

}  // namespace

std::vector<RuntimeLayout> released_layouts() {
  const std::vector<std::string_view> symbols = split(kRuntimeSymbols, ' ');
  std::vector<RuntimeLayout> layouts;
  for (const ReleasedLayout& released : kReleasedLayouts) {
    RuntimeLayout& layout = layouts.emplace_back(RuntimeLayout{released.release, {}});
    for (size_t i = 0; i < kSymbolCount; ++i) {
      if (released.offsets[i] != kAbsent) layout.functions.push_back({symbols[i], released.offsets[i]});
    }
    std::ranges::sort(layout.functions, {}, &RuntimeFunction::address);
  }
  return layouts;
}

RuntimeLayout layout_from_symbols(const binary::Elf& file) {
  std::vector<RuntimeFunction> functions;
  for (const binary::Symbol& symbol : file.symbols()) {
    const std::string_view plain = symbol.name.starts_with("__") ? symbol.name.substr(2) : symbol.name;
    if (symbol.type == STT_FUNC && symbol.section != SHN_UNDEF && binary::has_api_prefix(plain, "cuda"))
      functions.push_back({symbol.name, symbol.value, symbol.size});
  }
  std::ranges::sort(functions, {}, &RuntimeFunction::address);

  // A name that we do not know is the runtime's if it stands among its functions, and otherwise the program's own.
  const auto is_known = [](const RuntimeFunction& function) { return is_listed(kRuntimeSymbols, function.symbol); };
  while (!functions.empty() && !is_known(functions.back())) functions.pop_back();
  functions.erase(functions.begin(), std::ranges::find_if(functions, is_known));

  u64 length = 0;
  for (const RuntimeFunction& function : functions) length += function.room;
  if (functions.size() < kFewestEntryPoints || length / functions.size() < kShortestMeanLength) return {};
  return {0, std::move(functions)};
}

std::vector<u64> function_starts(const binary::Elf& file) {
  // Every linker writes version 1, with 32-bit numbers, and with the table's counted from the section's start.
  constexpr std::array<u8, 4> kForm{1, 0x1b, 0x03, 0x3b};
  constexpr u64 kCountAt = 8, kTableAt = 12, kRowBytes = 8;
  const binary::Section* header = file.find(".eh_frame_hdr");
  if (header == nullptr) return {};
  const ByteReader reader(header->bytes, "unwinding table");
  if (reader.at<std::array<u8, 4>>(0) != kForm) return {};
  const Bytes table = reader.slice(kTableAt, reader.at<u32>(kCountAt) * kRowBytes);
  std::vector<u64> starts(table.size() / kRowBytes);
  for (size_t i = 0; i < starts.size(); ++i)
    starts[i] = header->address + static_cast<u64>(load<i32>(&table[i * kRowBytes]));
  return starts;
}

std::optional<RuntimeLayout> place(std::span<const RuntimeLayout> candidates, std::span<const u64> starts) {
  std::optional<Placement> best;
  for (const RuntimeLayout& candidate : candidates) {
    std::optional<Placement> placement = placement_of(candidate, starts);
    if (placement && (!best || placement->misfit < best->misfit)) best = std::move(placement);
  }
  if (!best) return std::nullopt;
  return std::move(best->layout);
}

}  // namespace wg::inject
