#include "in_program/api/unmodelled_calls.h"

#include <algorithm>
#include <array>

#include "code/binary/libraries.h"
#include "in_program/api/nvml_calls.h"
#include "records/spool.h"

namespace wg::api {
namespace {

// Far more than a release adds. Any further names share the last function.
constexpr size_t kStoppers = 256;

// Each is written once, before its function is given out.
std::array<std::string, kStoppers>& names() {
  static auto* const all = new std::array<std::string, kStoppers>;
  return *all;
}

[[noreturn]] void stop_at(size_t index) {
  const bool is_shared = index == kStoppers - 1;
  records::stop_process(refusal_of_symbol(is_shared ? "that a later CUDA added" : names()[index]).diagnostic());
}

template <size_t kIndex>
void stopper() {
  stop_at(kIndex);
}

template <size_t... kIndex>
constexpr std::array<void (*)(), kStoppers> stoppers(std::index_sequence<kIndex...> /*indices*/) {
  return {stopper<kIndex>...};
}

void unsupported() {
  nvml::machine();
  nvml::supported_if(false);
}

void unsupported_on(nvmlDevice_t device) {
  nvml::card_at(device);
  nvml::supported_if(false);
}

}  // namespace

Stop refusal_of_symbol(std::string_view symbol) {
  const std::string_view name = symbol.substr(0, symbol.find('/'));
  const binary::Library* library = binary::library_of_symbol(name);
  if (library == nullptr) return not_modelled(text("the API call {}", name));
  return Stop({text("the {} call {} is not modelled", library->name, name),
               text("NVIDIA's {} is never simulated, and warpglass has no stand-in for this call", library->name),
               "use a routine that docs/libraries.md lists, or run on a real GPU"});
}

void* stopping_function(const std::string& name) {
  static constexpr auto kFunctions = stoppers(std::make_index_sequence<kStoppers>());
  size_t index = 0;
  while (index < kStoppers - 1 && !names()[index].empty() && names()[index] != name) ++index;
  if (names()[index].empty()) names()[index] = name;
  return reinterpret_cast<void*>(kFunctions[index]);
}

void* unsupported_nvml_call(std::string_view symbol) {
  if (!symbol.starts_with("nvml")) return nullptr;
  const bool is_accessor = symbol.starts_with("nvmlDeviceGet") || symbol.starts_with("nvmlDeviceSet");
  if (is_accessor && !symbol.starts_with("nvmlDeviceGetHandleBy"))
    return reinterpret_cast<void*>(Guarded<unsupported_on, nvmlDevice_t>::enter<Api::kNvml, false>);
  return reinterpret_cast<void*>(Guarded<unsupported>::enter<Api::kNvml, false>);
}

}  // namespace wg::api
