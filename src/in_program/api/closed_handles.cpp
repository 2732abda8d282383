#include "in_program/api/closed_handles.h"

#include <dlfcn.h>
#include <library_types.h>

#include "code/binary/closed_handles.h"
#include "in_program/api/entry_names.h"
#include "in_program/api/loaded_files.h"
#include "in_program/api/refused_libraries.h"
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

// What a program may read back. Other settings matter only to computing, and are dropped.
struct Settings {
  cudaStream_t stream = nullptr;
};

std::map<u32, Settings>& handles() {
  static auto* const all = new std::map<u32, Settings>;
  return *all;
}

Settings& settings_of(u32 handle) {
  const auto found = handles().find(handle);
  require(found != handles().end());
  return found->second;
}

void create(u64* handle) {
  simulator().hardware();
  u32 free = binary::kHandleTag;
  while (handles().contains(free)) free += 2;
  require((free & binary::kHandleTagMask) == binary::kHandleTag, cudaErrorMemoryAllocation);
  out(handle) = free;
  handles()[free] = {};
}

void destroy(u32 handle) { require(handles().erase(handle) != 0); }
void set_stream(u32 handle, cudaStream_t stream) { settings_of(handle).stream = stream; }
void get_stream(u32 handle, cudaStream_t* stream) { out(stream) = settings_of(handle).stream; }
void set_other(u32 handle) { settings_of(handle); }

// The libraries number their errors differently, but 1 is one in each: "not initialised" in most.
template <auto kBody, class... Parameters>
int enter(Parameters... arguments) noexcept {
  const cudaError_t last_error = this_thread().last_error;
  const driver::Status status = Guarded<kBody, Parameters...>::template enter<Api::kRuntime, false>(arguments...);
  this_thread().last_error = last_error;  // The library has a runtime of its own.
  return status == cudaSuccess ? 0 : 1;
}

template <auto kBody, class... Parameters>
void* entry_point(void (* /*body*/)(Parameters...)) {
  return reinterpret_cast<void*>(enter<kBody, Parameters...>);
}

template <auto kBody>
void* entry_point() {
  return entry_point<kBody>(kBody);
}

// The library gives the three parts without a handle.
int version_from_parts(const std::string& library, int* version) noexcept {
  const std::optional<Path> path = loaded_file_with(text("/lib{}.so", library));
  void* file = path ? dlopen(path->c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (file == nullptr || version == nullptr) return 1;
  using GetProperty = int (*)(libraryPropertyType, int*);
  const auto get_property = reinterpret_cast<GetProperty>(dlsym(file, (library + "GetProperty").c_str()));
  int major = 0, minor = 0, patch = 0;
  get_property(MAJOR_VERSION, &major);
  get_property(MINOR_VERSION, &minor);
  get_property(PATCH_LEVEL, &patch);
  dlclose(file);
  *version = major * 1000 + minor * 100 + patch;
  return 0;
}
int sparse_lt_version(const void* /*handle*/, int* version) noexcept {
  return version_from_parts("cusparseLt", version);
}

void destroy_at(const u32* handle) { destroy(out(handle)); }

void* implementation_of(std::string_view symbol, std::string_view library) {
  if (std::ranges::count(binary::kHandleMakers, symbol) != 0) return entry_point<create>();
  if (symbol == "cusparseLtGetVersion") return reinterpret_cast<void*>(sparse_lt_version);
  if (symbol == "cusparseLtDestroy") return entry_point<destroy_at>();
  if (binary::diversion_of(symbol) == binary::Diversion::kAlways) return nullptr;

  const std::string_view action = symbol.substr(library.size());
  if (action == "Destroy") return entry_point<destroy>();
  if (action == "SetStream") return entry_point<set_stream>();
  if (action == "GetStream") return entry_point<get_stream>();
  // cuDNN's fill tensors and descriptors.
  if (action.starts_with("Set") && library != "cudnn") return entry_point<set_other>();
  return nullptr;
}

}  // namespace

void* closed_library_entry_point(std::string_view symbol) {
  const std::string_view library = binary::library_of(symbol);
  if (library.empty()) return nullptr;
  void* implementation = implementation_of(symbol, library);
  if (implementation == nullptr) throw refusal_of_call(library, symbol);
  return named(symbol, implementation);
}

}  // namespace wg::api
