// How device code arrives: the registrations that nvcc emits, and the driver's modules and libraries.
#include "api/simulator.h"

namespace wg::api {
namespace {

// Registrations come from constructors and return no code, so they take the lock themselves and cannot fail.
template <class Body>
void registering(Body body) noexcept {
  const Call call(Api::kRuntime, false, nullptr);
  try {
    body();
  } catch (...) {
    Call::handle_exception();
  }
}

void add_symbol(Handles<CodeSymbol>& table, const void* key, void** unit, const char* name) {
  registering([&] { table.add_at(key, std::make_shared<CodeSymbol>(CodeSymbol{simulator().units.get(unit), name})); });
}

// Launches that are still queued keep their module alive.
void unload(const void* handle) {
  const std::shared_ptr<CodeUnit> unit = simulator().units.get(handle);
  const auto belongs = [&](const CodeSymbol& symbol) { return symbol.unit == unit; };
  simulator().kernels.remove_if(belongs);
  simulator().variables.remove_if(belongs);
  simulator().units.remove(handle);
}

std::shared_ptr<CodeUnit> unit_from(const void* image) {
  simulator().gpu();
  require(image != nullptr);
  return std::make_shared<CodeUnit>(image, file_holding(Call::current().caller).string());
}

std::shared_ptr<CodeUnit> unit_from_file(const char* path) {
  simulator().gpu();
  require(path != nullptr);
  const std::optional<std::string> content = read_file(path);
  if (!content) throw driver::Error(cudaErrorFileNotFound);
  return std::make_shared<CodeUnit>(content->c_str(), path);
}

CUmodule add_module(const std::shared_ptr<CodeUnit>& unit) {
  unit->module_in(context());
  return simulator().units.add<CUmodule>(unit);
}

// Asking twice gives the same handle.
template <class Handle>
Handle kernel_handle(const void* unit_handle, const char* name) {
  const std::shared_ptr<CodeUnit> unit = simulator().units.get(unit_handle);
  require(name != nullptr);
  for (const auto& [handle, symbol] : simulator().kernels) {
    if (symbol->unit == unit && symbol->name == name) return static_cast<Handle>(const_cast<void*>(handle));
  }
  require(unit->module_in(context()).kernel(name) != nullptr, cudaErrorSymbolNotFound);
  return simulator().kernels.add<Handle>(std::make_shared<CodeSymbol>(CodeSymbol{unit, name}));
}

void find_global(CUdeviceptr* address, size_t* size, const void* unit, const char* name) {
  require(name != nullptr);
  const std::optional<driver::Variable> variable = simulator().units.get(unit)->module_in(context()).variable(name);
  if (!variable) throw driver::Error(cudaErrorSymbolNotFound);
  if (address != nullptr) *address = variable->address;
  if (size != nullptr) *size = variable->size;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): these names are nvcc's.
WG_PLAIN(void**, __cudaRegisterFatBinary, void* wrapper) {
  void** handle = nullptr;
  registering([&] { handle = simulator().units.add<void**>(std::make_shared<CodeUnit>(wrapper)); });
  return handle;
}
WG_PLAIN(void, __cudaRegisterFatBinaryEnd, void** /*unit*/) {}
WG_PLAIN(void, __cudaUnregisterFatBinary, void** unit) {
  if (Call::refusal() == cudaSuccess) registering([&] { unload(unit); });
}
WG_PLAIN(void, __cudaRegisterFunction, void** unit, const char* stub, char* /*device*/, const char* name) {
  add_symbol(simulator().kernels, stub, unit, name);
}
WG_PLAIN(void, __cudaRegisterVar, void** unit, char* shadow, char* /*device*/, const char* name) {
  add_symbol(simulator().variables, shadow, unit, name);
}
WG_PLAIN(void, __cudaRegisterManagedVar, void** unit, void** pointer, char* /*device*/, const char* name) {
  registering([&] { simulator().units.get(unit)->bind_managed(pointer, name); });
}
// Host code calls this before it touches a managed variable.
WG_PLAIN(char, __cudaInitModule, void** unit) {
  char loaded = 0;
  registering([&] {
    simulator().units.get(unit)->module_in(context());
    loaded = 1;
  });
  return loaded;
}
// NOLINTEND(bugprone-reserved-identifier)

WG_DRIVER(cuModuleLoad, CUmodule* module, const char* path) { out(module) = add_module(unit_from_file(path)); }
WG_DRIVER(cuModuleLoadData, CUmodule* module, const void* image) { out(module) = add_module(unit_from(image)); }
WG_DRIVER(cuModuleLoadFatBinary, CUmodule* module, const void* image) { cuModuleLoadData_body(module, image); }
WG_DRIVER(cuModuleUnload, CUmodule module) {
  context();
  unload(module);
}
WG_DRIVER(cuModuleGetFunction, CUfunction* function, CUmodule module, const char* name) {
  out(function) = kernel_handle<CUfunction>(module, name);
}
WG_DRIVER(cuModuleGetGlobal, CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  find_global(address, size, module, name);
}

WG_DRIVER(cuLibraryLoadData, CUlibrary* library, const void* image, CUjit_option* /*options*/, void** /*values*/,
          unsigned jit_options, CUlibraryOption* /*library_options*/, void** /*library_values*/,
          unsigned /*library_option_count*/) {
  if (jit_options != 0) throw not_modelled("cuLibraryLoadData with JIT options");
  out(library) = simulator().units.add<CUlibrary>(unit_from(image));
}
WG_DRIVER(cuLibraryUnload, CUlibrary library) { unload(library); }
WG_DRIVER(cuLibraryGetKernel, CUkernel* kernel, CUlibrary library, const char* name) {
  out(kernel) = kernel_handle<CUkernel>(library, name);
}
WG_DRIVER(cuLibraryGetGlobal, CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  find_global(address, size, library, name);
}
WG_DRIVER(cuKernelGetFunction, CUfunction* function, CUkernel kernel) {
  simulator().kernel(kernel);
  out(function) = reinterpret_cast<CUfunction>(kernel);
}

}  // namespace wg::api
