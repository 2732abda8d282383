#include "in_program/api/cupti/names.h"

#include <map>
#include <sstream>

namespace wg::api::cupti {
namespace {

using Names = std::map<u32, std::string>;

// Numbers and names in turn. As plain text, they cost a process nothing until they are used.
constexpr const char* kRuntimeNames =
#include "api/cupti_runtime_names.inc"
    ;
constexpr const char* kDriverNames =
#include "api/cupti_driver_names.inc"
    ;
constexpr const char* kResultNames =
#include "api/cupti_result_names.inc"
    ;

Names parsed(const char* table) {
  Names names;
  std::istringstream words(table);
  for (u32 number = 0; words >> number;) words >> names[number];
  return names;
}

struct Tables {
  // The latest form of a runtime's function is the one that is called.
  Tables() {
    for (const auto& [id, name] : driver) functions[name] = {CUPTI_CB_DOMAIN_DRIVER_API, id};
    for (const auto& [id, name] : runtime)
      functions[name.substr(0, name.rfind("_v"))] = {CUPTI_CB_DOMAIN_RUNTIME_API, id};
    for (auto& [name, function] : functions) function.name = name.c_str();
  }

  Names runtime = parsed(kRuntimeNames), driver = parsed(kDriverNames), results = parsed(kResultNames);
  std::map<std::string, Function, std::less<>> functions;
};

const Tables& tables() {
  static const Tables& instance = *new Tables;
  return instance;
}

const char* name_in(const Names& names, u32 number) {
  const auto found = names.find(number);
  return found == names.end() ? nullptr : found->second.c_str();
}

}  // namespace

std::optional<Function> function_named(std::string_view symbol, bool per_thread_stream) {
  if (symbol == "__cudaLaunchKernel") symbol.remove_prefix(2);
  if (symbol.starts_with("__")) return std::nullopt;
  // Not every version of a runtime's symbol has a name of its own.
  for (const std::string_view stem : {symbol, symbol.substr(0, symbol.find("_v"))}) {
    for (const std::string_view suffix : {"_ptsz", "_ptds", ""}) {
      if (!per_thread_stream && !suffix.empty()) continue;
      const auto found = tables().functions.find(std::string(stem).append(suffix));
      if (found != tables().functions.end()) return found->second;
    }
  }
  return std::nullopt;
}

u32 callbacks_in(CUpti_CallbackDomain domain) {
  // A client may know of calls that came after these headers.
  constexpr u32 kMostCalls = 2048, kMostOthers = 128;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) return kMostCalls;
  return domain > CUPTI_CB_DOMAIN_INVALID && domain < CUPTI_CB_DOMAIN_SIZE ? kMostOthers : 0;
}

const char* callback_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return name_in(tables().runtime, id);
  return domain == CUPTI_CB_DOMAIN_DRIVER_API ? name_in(tables().driver, id) : nullptr;
}

const char* result_name(CUptiResult result) { return name_in(tables().results, result); }

}  // namespace wg::api::cupti
