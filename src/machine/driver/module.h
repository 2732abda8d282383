// A cubin loaded into a context: its code and data placed in device memory and relocated.
#pragma once

#include <set>
#include <unordered_map>

#include "code/binary/cubin.h"
#include "machine/device/qmd.h"
#include "machine/driver/memory.h"

namespace wg::driver {

class Module;

struct Kernel {
  Module& module;
  const binary::KernelInfo& info;
  u64 address = 0;
  std::array<device::Qmd::Bank, sm::kConstantBanks> banks{};
  u32 static_shared_bytes = 0;  // The program's own, without the system's reserve.
  bool uses_heap = false, uses_printf = false;

  // What the program may set.
  u32 max_dynamic_shared_bytes = 0;
  int carveout_percent = -1;
  u32 cache_preference = 0;  // A cudaFuncCache.
  u32 shared_mode = 0;       // A cudaSharedMemoryMode.
  bool allows_large_clusters = false;
  Dim3 cluster{0, 0, 0};  // The size that every launch must have; zeros for any.
  int cluster_policy = 0;

  bool is_loaded = false;
  // Has the device decode the code, which lazy loading leaves until a kernel is first used.
  void load();
  u32 max_threads() const;
};

struct Variable {
  u64 address = 0, size = 0;
};

// The managed variables of one piece of code, by name. Its modules in every context share them.
using ManagedVariables = std::map<std::string, std::weak_ptr<void>, std::less<>>;

// It may be destroyed only when no launch holds one of its kernels, and before its context.
class Module : public std::enable_shared_from_this<Module> {
 public:
  // Throws Error if the cubin is corrupt.
  static std::shared_ptr<Module> load(Context& context, std::string cubin, ManagedVariables& managed);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  Context& context() const { return context_; }
  const binary::Cubin& cubin() const { return cubin_; }
  const std::shared_ptr<sm::Code>& code() const { return code_; }
  const hooks::ModuleFacts& facts() const { return facts_; }

  // Null if there is none. The pointer keeps the module alive.
  std::shared_ptr<Kernel> kernel(std::string_view name);
  std::shared_ptr<Kernel> kernel_at(u64 address);
  bool has_device_runtime() const { return !runtime_sections_.empty(); }
  std::optional<Variable> variable(std::string_view name) const;

 private:
  struct Placed {
    u64 address = 0;
    std::span<u8> bytes;
  };

  Module(Context& context, std::string cubin) : context_(context), cubin_(std::move(cubin)) {}
  std::vector<sm::Function> place_code(std::string& text);
  void place_data();
  // Returns the symbols of those that are new.
  std::vector<u32> place_managed_variables(ManagedVariables& shared);
  u64 address_of_symbol(u32 index) const;
  // Returns the relocations of code, with offsets into its image.
  std::vector<binary::Relocation> relocate();
  void initialise_managed_variable(u32 index);
  void find_kernels();
  void gather_facts();
  bool is_variable(const binary::Symbol& symbol) const;

  Context& context_;
  binary::Cubin cubin_;
  std::vector<Placed> sections_;
  std::unordered_map<u32, std::shared_ptr<void>> managed_;  // By symbol.
  std::vector<u64> allocations_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::shared_ptr<sm::Code> code_;
  std::unordered_map<std::string_view, Kernel> kernels_;
  std::unordered_map<u64, Kernel*> kernels_by_address_;
  std::set<u32> runtime_sections_;  // They are not loaded.
  hooks::ModuleFacts facts_;
};

}  // namespace wg::driver
