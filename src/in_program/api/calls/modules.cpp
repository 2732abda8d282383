// How device code arrives: the registrations that nvcc emits, and the driver's modules and libraries.
#include "in_program/api/jit_options.h"
#include "in_program/api/simulator.h"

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
  const std::shared_ptr<CodeUnit> owner = simulator().units.get(unit);
  owner->symbols.push_back(table.add_at(key, std::make_shared<CodeSymbol>(CodeSymbol{owner, name})));
}

// Launches that are still queued keep their module alive.
void unload(const void* handle) {
  const std::shared_ptr<CodeUnit> unit = simulator().units.get(handle);
  for (Handles<CodeSymbol>* table : {&simulator().kernels, &simulator().variables}) {
    for (const void* key : unit->symbols) {
      const std::shared_ptr<CodeSymbol> symbol = table->find(key);
      if (symbol != nullptr && symbol->unit == unit) table->remove(key);  // A later unit may have taken the key.
    }
  }
  simulator().units.remove(handle);
}

std::shared_ptr<CodeUnit> unit_from(const void* image) {
  simulator().hardware();
  require(image != nullptr);
  return std::make_shared<CodeUnit>(image, file_holding(Call::current().caller).string());
}

std::shared_ptr<CodeUnit> unit_from_file(const char* path) {
  simulator().hardware();
  require(path != nullptr);
  const std::optional<std::string> content = read_file(path);
  if (!content) throw driver::Error(cudaErrorFileNotFound);
  return std::make_shared<CodeUnit>(content->c_str(), path);
}

template <class Handle>
Handle add_unit(const std::shared_ptr<CodeUnit>& unit) {
  if (instruments().needs().all_code) unit->show_to_instruments();
  return static_cast<Handle>(unit->handle = simulator().units.add<void*>(unit));
}

void add_module(CUmodule* handle, const std::shared_ptr<CodeUnit>& unit,
                const JitOptions& options = {0, nullptr, nullptr}) {
  CUmodule& result = out(handle);
  unit->home = &context();
  unit->jit.options = options.for_ptxas;
  options.logging(unit->jit, [&] { unit->module_in(context()); });
  result = add_unit<CUmodule>(unit);
}

// Nothing is compiled until it is needed, so the logs stay empty.
void add_library(cudaLibrary_t* handle, const std::shared_ptr<CodeUnit>& unit, const cudaJitOption* options,
                 void** values, unsigned count) {
  cudaLibrary_t& result = out(handle);
  const JitOptions given(count, reinterpret_cast<const CUjit_option*>(options), values);
  given.logging(unit->jit, [&] { unit->jit.options = given.for_ptxas; });
  result = add_unit<cudaLibrary_t>(unit);
}

driver::Module& module_of(const void* unit) {
  return simulator().units.get(unit)->module_in(simulator().any_context());
}

// Asking twice gives the same handle.
cudaKernel_t kernel_handle(const void* unit_handle, const std::string& name) {
  const std::shared_ptr<CodeUnit> unit = simulator().units.get(unit_handle);
  require(module_of(unit_handle).kernel(name) != nullptr, cudaErrorSymbolNotFound);
  void*& handle = unit->kernel_handles[name];
  if (handle == nullptr) {
    handle = simulator().kernels.add<void*>(std::make_shared<CodeSymbol>(CodeSymbol{unit, name}));
    unit->symbols.push_back(handle);
  }
  return static_cast<cudaKernel_t>(handle);
}

void find_global(void** address, size_t* size, const void* unit, const char* name, bool must_be_managed) {
  require(name != nullptr && (address != nullptr || size != nullptr));
  const std::optional<driver::Variable> variable = module_of(unit).variable(name);
  if (!variable) throw driver::Error(cudaErrorSymbolNotFound);
  const driver::Allocation* memory = simulator().memory().find(variable->address);
  require(!must_be_managed || (memory != nullptr && memory->kind == driver::Allocation::Kind::kManaged),
          cudaErrorSymbolNotFound);
  give(address, pointer_to(variable->address));
  give(size, variable->size);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): these names are nvcc's.
WG_PLAIN(void**, __cudaRegisterFatBinary, void* wrapper) {
  void** handle = nullptr;
  registering([&] { handle = add_unit<void**>(std::make_shared<CodeUnit>(wrapper)); });
  return handle;
}
WG_PLAIN(void, __cudaRegisterFatBinaryEnd, void** /*unit*/) {}
WG_PLAIN(void, __cudaUnregisterFatBinary, void** unit) {
  if (Call::refusal() == cudaSuccess) registering([&] { unload(unit); });
}
WG_PLAIN(void, __cudaRegisterFunction, void** unit, const char* stub, char* /*device*/, const char* name) {
  registering([&] {
    add_symbol(simulator().kernels, stub, unit, name);
    instruments().tell(&hooks::DriverWatcher::registered_kernel, name, address_of(stub));
  });
}
WG_PLAIN(void, __cudaRegisterVar, void** unit, char* shadow, char* /*device*/, const char* name) {
  registering([&] { add_symbol(simulator().variables, shadow, unit, name); });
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

WG_DRIVER(cuModuleLoad, CUmodule* module, const char* path) { add_module(module, unit_from_file(path)); }
WG_DRIVER(cuModuleLoadData, CUmodule* module, const void* image) { add_module(module, unit_from(image)); }
WG_AS(kDriver, cuModuleLoadFatBinary, cuModuleLoadData_body);
WG_DRIVER(cuModuleLoadDataEx, CUmodule* module, const void* image, unsigned count, CUjit_option* options,
          void** values) {
  add_module(module, unit_from(image), {count, options, values});
}
WG_DRIVER(cuModuleUnload, CUmodule module) {
  simulator().hardware();
  require(simulator().units.get(module)->home != nullptr, cudaErrorNotPermitted);
  unload(module);
}
WG_DRIVER(cuModuleGetLoadingMode, CUmoduleLoadingMode* mode) {
  out(mode) = driver::loads_eagerly() ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
}

// The options of a library promise that its image stays, or give a table for the host. Neither changes a result.
WG_BOTH(cudaLibraryLoadData, cuLibraryLoadData, cudaLibrary_t* library, const void* image, cudaJitOption* options,
        void** values, unsigned count, cudaLibraryOption* /*own_options*/, void** /*own_values*/,
        unsigned /*own_count*/) {
  add_library(library, unit_from(image), options, values, count);
}
WG_BOTH(cudaLibraryLoadFromFile, cuLibraryLoadFromFile, cudaLibrary_t* library, const char* path,
        cudaJitOption* options, void** values, unsigned count, cudaLibraryOption* /*own_options*/,
        void** /*own_values*/, unsigned /*own_count*/) {
  add_library(library, unit_from_file(path), options, values, count);
}
WG_BOTH(cudaLibraryUnload, cuLibraryUnload, cudaLibrary_t library) { unload(library); }
// A library's handle serves for its module in each context.
WG_DRIVER(cuLibraryGetModule, CUmodule* module, CUlibrary library) {
  simulator().units.get(library)->module_in(context());
  out(module) = reinterpret_cast<CUmodule>(library);
}

WG_BOTH(cudaLibraryGetKernel, cuLibraryGetKernel, cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  require(kernel != nullptr && name != nullptr);
  simulator().kernels.get(*kernel = kernel_handle(library, name))->was_asked_for = true;
}
WG_AS(kDriver, cuModuleGetFunction, cudaLibraryGetKernel_body);
WG_BOTH(cudaLibraryGetKernelCount, cuLibraryGetKernelCount, unsigned* count, cudaLibrary_t library) {
  out(count) = low_word(module_of(library).cubin().kernels().size());
}
WG_AS(kDriver, cuModuleGetFunctionCount, cudaLibraryGetKernelCount_body);
WG_BOTH(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels, cudaKernel_t* kernels, unsigned count,
        cudaLibrary_t library) {
  const std::vector<binary::KernelInfo>& all = module_of(library).cubin().kernels();
  const std::span handles = listed(kernels, std::min<size_t>(count, all.size()));
  for (size_t i = 0; i < handles.size(); ++i) handles[i] = kernel_handle(library, all[i].name);
}
WG_AS(kDriver, cuModuleEnumerateFunctions, cudaLibraryEnumerateKernels_body);
WG_BOTH(cudaLibraryGetGlobal, cuLibraryGetGlobal, void** address, size_t* size, cudaLibrary_t library,
        const char* name) {
  find_global(address, size, library, name, false);
}
WG_AS(kDriver, cuModuleGetGlobal, cudaLibraryGetGlobal_body);
WG_BOTH(cudaLibraryGetManaged, cuLibraryGetManaged, void** address, size_t* size, cudaLibrary_t library,
        const char* name) {
  find_global(address, size, library, name, true);
}

}  // namespace wg::api
