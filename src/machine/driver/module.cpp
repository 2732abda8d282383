#include "machine/driver/module.h"

#include <elf.h>

#include <set>

#include "code/binary/cubin_records.h"
#include "code/binary/device_runtime.h"
#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/library.h"
#include "machine/gpus/occupancy.h"

namespace wg::driver {
namespace {

using binary::Cubin;
using PlacementSpace = binary::Placement::Space;

// Its data is bank 0, which each launch writes afresh.
bool is_parameter_bank(const binary::Placement& placement) {
  return placement.space == PlacementSpace::kConstant && placement.bank == 0;
}

// The text sections of the kernels that may call one of the driver's functions. If a function that is no kernel calls
// it, any kernel may, through a pointer. So may any if the cubin does not say who calls it.
std::set<u32> kernels_that_call(const Cubin& cubin, std::string_view name) {
  const std::vector<binary::Symbol>& symbols = cubin.symbols();
  const auto callee = std::ranges::find_if(
      symbols, [&](const binary::Symbol& symbol) { return symbol.section == SHN_UNDEF && symbol.name == name; });
  if (callee == symbols.end()) return {};
  std::set<u32> all;
  for (const binary::KernelInfo& kernel : cubin.kernels()) all.insert(kernel.text_section);
  const std::vector<u32> listed = binary::callers_of(cubin.elf(), static_cast<u32>(callee - symbols.begin()));
  const std::set<u32> callers(listed.begin(), listed.end());
  return !callers.empty() && std::ranges::includes(all, callers) ? callers : all;
}

}  // namespace

void Kernel::load() {
  if (is_loaded) return;
  module.context().device().load_code(module.code(), address);
  spend_on(module.context().instruments(), hooks::HostCost::kLoad, info.name, host_clock::kKernelLoad);
  is_loaded = true;
}

// The card takes no account of a required block.
u32 Kernel::max_threads() const {
  const u32 by_registers = gpus::max_threads_for_registers(info.registers);
  return info.max_block ? low_word(std::min<u64>(by_registers, info.max_block->count())) : by_registers;
}

std::shared_ptr<Module> Module::load(Context& context, std::string cubin, ManagedVariables& managed) {
  try {
    std::shared_ptr<Module> module(new Module(context, std::move(cubin)));
    std::string text;
    std::vector<sm::Function> functions = module->place_code(text);
    const Buffer& code = *module->buffers_.front();
    module->place_data();
    const std::vector<u32> uninitialised = module->place_managed_variables(managed);
    const std::vector<binary::Relocation> relocations = module->relocate();
    for (const u32 symbol : uninitialised) module->initialise_managed_variable(symbol);
    std::memcpy(code.bytes().data(), text.data(), text.size());
    module->code_ = std::make_shared<sm::Code>(code.address(), std::move(text), std::move(functions),
                                               module->cubin_.target(), module->cubin_.content(), relocations);
    context.device().attach_code(module->code_);
    module->find_kernels();
    module->gather_facts();
    context.instruments().tell(&hooks::DriverWatcher::loaded, module->facts_);
    for (auto& [name, kernel] : module->kernels_) {
      if (loads_eagerly()) kernel.load();
    }
    return module;
  } catch (const BadInput& corrupt) {
    throw Error(cudaErrorInvalidKernelImage, corrupt.diagnostic());
  }
}

Module::~Module() {
  if (code_ != nullptr) context_.device().detach_code(*code_);
  for (const u64 address : allocations_) context_.memory().remove(address);
}

// All functions share one image, which stays in `text` until it has been relocated.
std::vector<sm::Function> Module::place_code(std::string& text) {
  std::vector<sm::Function> functions;
  std::vector<u32> indices;
  runtime_sections_ = binary::device_runtime_sections(cubin_.elf());
  for (const binary::Section& section : cubin_.elf().sections()) {
    if (Cubin::placement(section).space != PlacementSpace::kCode || runtime_sections_.contains(section.index)) continue;
    functions.push_back(sm::append_function(text, section));
    indices.push_back(section.index);
  }
  const Buffer& image = *buffers_.emplace_back(context_.memory().device_buffer(text.size() + 1));
  sections_.resize(cubin_.elf().sections().size());
  for (size_t i = 0; i < functions.size(); ++i) {
    sections_[indices[i]] = {image.address() + functions[i].offset,
                             {reinterpret_cast<u8*>(&text[functions[i].offset]), functions[i].size}};
  }
  return functions;
}

void Module::place_data() {
  for (const binary::Section& section : cubin_.elf().sections()) {
    const binary::Placement placement = Cubin::placement(section);
    if ((placement.space != PlacementSpace::kGlobal && placement.space != PlacementSpace::kConstant) ||
        is_parameter_bank(placement) || section.size == 0)
      continue;
    if (placement.space == PlacementSpace::kConstant &&
        (section.size > gpus::kConstantBankBytes || placement.bank >= sm::kConstantBanks)) {
      throw_corrupt("cubin", text("{} is no constant bank that a GPU has", section.name));
    }
    const u64 size = round_up(std::min(section.size, low_mask(48)), 16),
              address = allocations_.emplace_back(context_.allocate({.size = size, .is_variable = true}));
    const std::span bytes(context_.memory().space().translate_for_overwrite(address, size), size);
    std::fill(std::ranges::copy(section.bytes, bytes.begin()).out, bytes.end(), 0);
    sections_[section.index] = {address, bytes};
  }
}

std::vector<u32> Module::place_managed_variables(ManagedVariables& shared) {
  std::vector<u32> made;
  Memory& memory = context_.memory();
  for (u32 index = 0; index < cubin_.symbols().size(); ++index) {
    const binary::Symbol& symbol = cubin_.symbol(index);
    if (!Cubin::is_managed(symbol) || symbol.size == 0) continue;
    std::weak_ptr<void>& known = shared[std::string(symbol.name)];
    if ((managed_[index] = known.lock()) != nullptr) continue;
    const u64 address = memory.allocate({.size = symbol.size, .kind = Allocation::Kind::kManaged, .is_variable = true});
    known = managed_[index] = {pointer_to(address), [&memory](const void* start) { memory.remove(address_of(start)); }};
    made.push_back(index);
  }
  return made;
}

u64 Module::address_of_symbol(u32 index) const {
  const binary::Symbol& symbol = cubin_.symbol(index);
  if (const auto managed = managed_.find(index); managed != managed_.end()) return address_of(managed->second.get());
  if (symbol.section == SHN_UNDEF) return symbol.type == STT_FUNC ? sm::system_call_address(symbol.name) : 0;
  if (runtime_sections_.contains(symbol.section)) return sm::system_call_address(symbol.name);
  return (symbol.section < sections_.size() ? sections_[symbol.section].address : 0) + symbol.value;
}

std::vector<binary::Relocation> Module::relocate() {
  std::vector<binary::Relocation> of_code;
  for (const binary::Section& table : cubin_.elf().sections()) {
    if (!binary::Elf::holds_relocations(table)) continue;
    // Debug information has relocations too, and is not loaded.
    const binary::Section& section = cubin_.elf().section(table.info);
    const Placed& target = sections_[section.index];
    if (target.bytes.empty()) continue;
    const bool is_code = Cubin::placement(section).space == PlacementSpace::kCode;
    for (const binary::Relocation& relocation : binary::Elf::relocations(table)) {
      binary::apply_relocation(target.bytes, relocation, address_of_symbol(relocation.symbol));
      if (is_code) of_code.emplace_back(relocation).offset += target.address - buffers_.front()->address();
    }
  }
  return of_code;
}

void Module::initialise_managed_variable(u32 index) {
  const binary::Symbol& symbol = cubin_.symbol(index);
  const Bytes initial =
      ByteReader(sections_[cubin_.elf().section(symbol.section).index].bytes, "cubin").slice(symbol.value, symbol.size);
  std::memcpy(managed_.at(index).get(), initial.data(), initial.size());
}

void Module::find_kernels() {
  // Banks by the text section of the kernel that owns them, with 0 for those of the whole module.
  std::unordered_multimap<u32, const binary::Section*> banks;
  for (const binary::Section& section : cubin_.elf().sections()) {
    const binary::Placement placement = Cubin::placement(section);
    if (placement.space == PlacementSpace::kConstant && sections_[section.index].address != 0)
      banks.emplace(placement.owner, &section);
  }
  const u32 reserve_in_section = cubin_.target().sm >= 90 ? context_.gpu().reserved_shared_per_block() : 0;
  const std::set<u32> allocating = kernels_that_call(cubin_, "malloc"), printing = kernels_that_call(cubin_, "vprintf");
  const bool may_allocate = !allocating.empty() || cubin_.elf().find(".text.__cudaCDP2Malloc") != nullptr ||
                            cubin_.elf().find(".text.cudaMalloc") != nullptr;
  for (const binary::KernelInfo& info : cubin_.kernels()) {
    Kernel kernel{.module = *this, .info = info, .address = sections_[info.text_section].address};
    // With the device runtime, a kernel may launch any other.
    kernel.uses_heap = has_device_runtime() ? may_allocate : allocating.contains(info.text_section);
    kernel.uses_printf = has_device_runtime() ? !printing.empty() : printing.contains(info.text_section);
    kernel.cluster = info.required_cluster.value_or(kernel.cluster);
    kernel.static_shared_bytes = info.shared_bytes - std::min(info.shared_bytes, reserve_in_section);
    kernel.max_dynamic_shared_bytes =
        gpus::kDefaultSharedPerBlock - std::min(kernel.static_shared_bytes, gpus::kDefaultSharedPerBlock);
    for (const u32 owner : {0U, info.text_section}) {
      for (auto [entry, end] = banks.equal_range(owner); entry != end; ++entry) {
        const Placed& placed = sections_[entry->second->index];
        kernel.banks[Cubin::placement(*entry->second).bank] = {placed.address, static_cast<u32>(placed.bytes.size())};
      }
    }
    kernels_by_address_[kernel.address] = &kernels_.emplace(info.name, kernel).first->second;
  }
}

bool Module::is_variable(const binary::Symbol& symbol) const {
  return symbol.type != STT_FUNC && symbol.section < sections_.size() && sections_[symbol.section].address != 0;
}

void Module::gather_facts() {
  static u64 modules = 0;
  facts_ = {.id = ++modules,
            .cubin = cubin_.content(),
            .elf = &cubin_.elf(),
            .has_lines = cubin_.elf().find(".debug_line") != nullptr};
  if (const binary::Section* user_constants = cubin_.elf().find(".nv.constant3"))
    facts_.constant_bytes = low_word(user_constants->size);
  for (u32 index = 0; index < cubin_.symbols().size(); ++index) {
    const binary::Symbol& symbol = cubin_.symbol(index);
    if (is_variable(symbol) && symbol.type != STT_SECTION && symbol.size != 0)
      facts_.variables.push_back({address_of_symbol(index), std::string(symbol.name), symbol.size});
  }
}

std::shared_ptr<Kernel> Module::kernel(std::string_view name) {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : std::shared_ptr<Kernel>(shared_from_this(), &found->second);
}

std::shared_ptr<Kernel> Module::kernel_at(u64 address) {
  const auto found = kernels_by_address_.find(address);
  return found == kernels_by_address_.end() ? nullptr : std::shared_ptr<Kernel>(shared_from_this(), found->second);
}

std::optional<Variable> Module::variable(std::string_view name) const {
  for (u32 index = 0; index < cubin_.symbols().size(); ++index) {
    const binary::Symbol& symbol = cubin_.symbol(index);
    if (symbol.name == name && is_variable(symbol)) return Variable{address_of_symbol(index), symbol.size};
  }
  return std::nullopt;
}

}  // namespace wg::driver
