#include "command/audit/verdict.h"

#include <algorithm>

#include "code/listing/names.h"

namespace wg::audit {
namespace {

using binary::Body;
using binary::Image;
using binary::ImageKind;
using gpus::DriverRelease;
using Use = binary::Module::Use;

// A stub is worse than working code of the same verdict.
auto badness(const Outcome& outcome) { return std::pair(outcome.verdict(), outcome.body); }

std::string images_holding(const ModuleContent& module, u32 kernel) {
  std::vector<std::string> names;
  for (const ImageContent& content : module.contents) {
    constexpr size_t kMostNames = 32;
    if (names.size() == kMostNames) break;
    if (content.find(kernel) != nullptr && std::ranges::count(names, content.name) == 0) names.push_back(content.name);
  }
  return joined(names, ", ");
}

// A kernel that takes no pointer may be there only to check its arguments.
bool takes_only_values(const std::string& symbol) {
  const std::vector<std::string> types = listing::parameter_types(symbol);
  const auto is_pointer = [](const std::string& type) { return type.find('*') != std::string::npos; };
  return !types.empty() && std::ranges::none_of(types, is_pointer);
}

// The modules that hold one kernel. Templates are compiled into many.
struct Homes {
  std::vector<u32> loaded, relocatable, embedded;
};

std::vector<Homes> find_homes(const Inventory& inventory) {
  std::vector<Homes> homes(inventory.kernels.size());
  for (u32 index = 0; index < inventory.modules.size(); ++index) {
    const ModuleContent& module = inventory.modules[index];
    const auto list = module.use == Use::kLoaded        ? &Homes::loaded
                      : module.use == Use::kRelocatable ? &Homes::relocatable
                                                        : &Homes::embedded;
    for (const ImageContent& content : module.contents) {
      for (const ImageContent::Kernel& kernel : content.kernels) {
        std::vector<u32>& modules = homes[kernel.index].*list;
        if (modules.empty() || modules.back() != index) modules.push_back(index);
      }
    }
  }
  // The device linker drops the kernels that nothing launches.
  const auto was_linked = [](const Homes& home) { return !home.loaded.empty() && !home.relocatable.empty(); };
  if (inventory.is_linked && std::ranges::any_of(homes, was_linked)) {
    for (Homes& home : homes) {
      if (home.loaded.empty()) home.relocatable.clear();
    }
  }
  return homes;
}

// One environment's loader at work on one file.
class Loader {
 public:
  Loader(const Inventory& inventory, const Environment& environment, const TryJit& try_jit)
      : inventory_(inventory),
        environment_(environment),
        driver_(environment.limiting_driver()),
        try_jit_(try_jit),
        is_used_(inventory.modules.size()) {
    for (const ModuleContent& module : inventory.modules) {
      choices_.push_back(binary::choose_image(module.images, environment.gpu.sm, environment.jit));
      const bool is_needed = std::ranges::any_of(module.contents, &ImageContent::defines_anything);
      if (module.use == Use::kRelocatable && is_needed && choices_.back().image == nullptr) can_link_ = false;
    }
  }

  Outcome outcome(u32 kernel, const Homes& homes) {
    if (homes.loaded.empty() && homes.relocatable.empty()) return best_of(homes.embedded, kernel);
    if (homes.loaded.empty() && !inventory_.is_linked) return worst_of(homes.relocatable, kernel);
    if (!homes.loaded.empty()) {
      Outcome linked = worst_of(homes.loaded, kernel);
      const bool has_no_image = linked.reason == Reason::kNoImage || linked.reason == Reason::kNoPtxToForce;
      if (homes.relocatable.empty() || !has_no_image) return linked;
    }
    Outcome part = worst_of(homes.relocatable, kernel);
    if (part.verdict() == Verdict::kFails) return part;
    part.reason = can_link_ ? Reason::kLinkedAtLoad : Reason::kPartMissing;
    links_ = can_link_;
    return part;
  }

  // These two hold once every kernel has been judged.
  const ImageContent* loaded_image(size_t index) const {
    const Use use = inventory_.modules[index].use;
    const bool is_linked_in = use == Use::kRelocatable && (links_ || !inventory_.is_linked);
    return use == Use::kLoaded || is_linked_in || is_used_[index] ? chosen(index) : nullptr;
  }

  Load load() const {
    Load load{.driver_needed = DriverRelease::branch_for_gpu(environment_.gpu.sm)};
    const auto need = [&](u32 branch) {
      load.driver_needed = branch == 0 || load.driver_needed == 0 ? 0 : std::max(load.driver_needed, branch);
    };
    need(DriverRelease::branch_for_runtime(inventory_.runtime_major));
    for (size_t index = 0; index < choices_.size(); ++index) {
      const ImageContent* content = loaded_image(index);
      if (content == nullptr || !content->defines_anything) continue;
      const Image& image = *choices_[index].image;
      if (image.target.scope != binary::Target::Scope::kPortable) load.specific_targets.insert(image.target);
      need(image.kind == ImageKind::kPtx ? DriverRelease::branch_for_ptx(content->ptx_version)
                                         : DriverRelease::branch_for_runtime(content->toolkit_major));
      if (content->ptx_version == 0 || refusal_by_driver(content)) continue;
      const auto trial = trials_.find(index);
      if (trial != trials_.end() && !trial->second.refusal.empty()) continue;
      if (trial != trials_.end() && !trial->second.why_untried.empty())
        load.untried_bytes[trial->second.why_untried] += image.unpacked_size;
      ++load.jit_modules;
      load.jit_bytes += image.unpacked_size;
      load.largest_jit_bytes = std::max(load.largest_jit_bytes, image.unpacked_size);
    }
    return load;
  }

 private:
  const ImageContent* chosen(size_t index) const {
    const ModuleContent& module = inventory_.modules[index];
    const Image* image = choices_[index].image;
    return image == nullptr ? nullptr : &module.contents[static_cast<size_t>(image - module.images.data())];
  }

  // In the order in which a program meets them.
  std::optional<Reason> refusal_by_driver(const ImageContent* image) const {
    const std::optional<DriverRelease>& driver = driver_;
    if (!driver) return std::nullopt;
    if (!driver->knows_gpu(environment_.gpu.sm)) return Reason::kGpuTooNew;
    if (driver->has_dropped_gpu(environment_.gpu.sm)) return Reason::kGpuTooOld;
    if (!driver->takes_runtime(inventory_.runtime_major)) return Reason::kRuntimeTooNew;
    if (image == nullptr) return std::nullopt;
    if (image->ptx_version != 0 && !driver->takes_ptx(image->ptx_version)) return Reason::kPtxTooNew;
    if (image->ptx_version == 0 && !driver->takes_runtime(image->toolkit_major)) return Reason::kCubinTooNew;
    return std::nullopt;
  }

  Reason reason_for_no_image(u32 index) const {
    if (choices_[index].only_jit_would_do) return Reason::kJitDisabled;
    const bool would_load =
        environment_.jit.forced &&
        binary::choose_image(inventory_.modules[index].images, environment_.gpu.sm).image != nullptr;
    return would_load ? Reason::kNoPtxToForce : Reason::kNoImage;
  }

  // A kernel may be meant to be empty, or to trap on a condition. It is a stub if it works for another __CUDA_ARCH__.
  // So is an empty one that was never built for this GPU's, and a trapping one that ignores the memory it is given.
  Body body_of(const ModuleContent& module, const ImageContent& image, const ImageContent::Kernel& kernel) const {
    Body body = kernel.body;
    bool works_elsewhere = false, has_own = false;
    for (const ImageContent& other : module.contents) {
      const ImageContent::Kernel* twin = other.find(kernel.index);
      if (twin == nullptr) continue;
      const bool is_same_source = other.virtual_sm == image.virtual_sm;
      // Under -G, a trap shows only in the PTX.
      if (is_same_source && other.ptx_version != 0 && twin->body == Body::kTraps) body = Body::kTraps;
      works_elsewhere = works_elsewhere || (!is_same_source && twin->body == Body::kWorks);
      has_own = has_own || other.virtual_sm / 10 >= environment_.gpu.sm / 10;
    }
    if (body == Body::kEmpty) return works_elsewhere || !has_own ? Body::kEmpty : Body::kWorks;
    if (body != Body::kMayTrap) return body;
    return works_elsewhere || !takes_only_values(inventory_.kernels[kernel.index]) ? Body::kTraps : Body::kWorks;
  }

  // Empty unless the module's PTX is picked, and ptxas refuses it.
  std::string complaint_of_jit(size_t index) {
    const ModuleContent& module = inventory_.modules[index];
    const Image& image = *choices_[index].image;
    if (!try_jit_ || module.is_ir || image.kind != ImageKind::kPtx) return {};
    const auto [trial, is_new] = trials_.try_emplace(index);
    const auto number = static_cast<size_t>(&image - module.images.data());
    if (is_new) trial->second = try_jit_(index, number, {environment_.gpu.sm, image.target.scope});
    return trial->second.refusal;
  }

  Outcome outcome_in(u32 index, u32 kernel) {
    const ModuleContent& module = inventory_.modules[index];
    const ImageContent* image = chosen(index);
    const ImageContent::Kernel* entry = image != nullptr ? image->find(kernel) : nullptr;
    Outcome outcome;
    if (image != nullptr) outcome = {.image = image->name, .ptx_version = image->ptx_version};
    if (entry == nullptr) {
      outcome.reason = image != nullptr ? Reason::kNotInImage : reason_for_no_image(index);
      outcome.held_in = images_holding(module, kernel);
    } else {
      outcome.reason = module.is_ir              ? Reason::kOnlyIr
                       : image->ptx_version == 0 ? Reason::kMachineCode
                       : environment_.jit.forced ? Reason::kJitForced
                                                 : Reason::kOnlyPtx;
    }
    if (const std::optional<Reason> refusal = refusal_by_driver(image)) {
      outcome.reason = *refusal;
      outcome.toolkit_major = refusal == Reason::kCubinTooNew ? image->toolkit_major : inventory_.runtime_major;
    } else if (entry != nullptr) {
      outcome.virtual_sm = image->virtual_sm;
      outcome.body = body_of(module, *image, *entry);
      outcome.complaint = complaint_of_jit(index);
      if (outcome.body == Body::kTraps) outcome.reason = Reason::kOnlyTrap;
      if (!outcome.complaint.empty()) outcome.reason = Reason::kPtxRefused;
    }
    return outcome;
  }

  // Which of its modules a launch reaches cannot be told from the file.
  Outcome worst_of(const std::vector<u32>& modules, u32 kernel) {
    Outcome worst = outcome_in(modules.front(), kernel);
    for (size_t i = 1; i < modules.size(); ++i) {
      Outcome outcome = outcome_in(modules[i], kernel);
      if (badness(outcome) > badness(worst)) worst = std::move(outcome);
    }
    return worst;
  }

  // A program that carries one module for each GPU picks the right one itself.
  Outcome best_of(const std::vector<u32>& modules, u32 kernel) {
    const auto rank = [&](u32 index) {
      const Outcome outcome = outcome_in(index, kernel);
      return std::pair(badness(outcome), ~outcome.virtual_sm);
    };
    const u32 best = std::ranges::min(modules, {}, rank);
    is_used_[best] = true;
    return outcome_in(best, kernel);
  }

  const Inventory& inventory_;
  const Environment& environment_;
  std::optional<DriverRelease> driver_;
  const TryJit& try_jit_;
  std::vector<binary::ImageChoice> choices_;
  std::map<size_t, JitTrial> trials_;  // By module.
  std::vector<bool> is_used_;
  bool can_link_ = true, links_ = false;
};

bool needs_waiver(const Outcome& outcome, const Fleet& fleet) {
  return outcome.verdict() == Verdict::kFails || outcome.body != Body::kWorks ||
         (outcome.verdict() == Verdict::kJit && fleet.fail_on.contains(Strictness::kJit));
}

void apply_waivers(std::vector<Outcome>& outcomes, const std::string& symbol, const std::vector<size_t>& candidates,
                   const Fleet& fleet) {
  const auto is_open = [&](const Outcome& outcome) { return !outcome.waiver && needs_waiver(outcome, fleet); };
  for (const size_t index : candidates) {
    const Waiver& waiver = fleet.waivers[index];
    if (std::ranges::none_of(outcomes, is_open)) return;
    if (!listing::matches_kernel(waiver.kernel, symbol)) continue;
    for (size_t i = 0; i < outcomes.size(); ++i) {
      const bool applies =
          waiver.environments.empty() || std::ranges::count(waiver.environments, fleet.environments[i].name) != 0;
      if (applies && is_open(outcomes[i])) outcomes[i].waiver = index;
    }
  }
}

std::vector<ImageTotal> total_images(const Inventory& inventory, const std::vector<Loader>& loaders) {
  constexpr u32 kFutureGpu = 9990;
  std::map<std::tuple<ImageKind, binary::Target, std::string>, ImageTotal> totals;
  for (size_t index = 0; index < inventory.modules.size(); ++index) {
    const ModuleContent& module = inventory.modules[index];
    for (size_t i = 0; i < module.images.size(); ++i) {
      const Image& image = module.images[i];
      const ImageContent& content = module.contents[i];
      const auto loads_it = [&](const Loader& loader) { return loader.loaded_image(index) == &content; };
      ImageTotal& total = totals
                              .try_emplace({image.kind, image.target, content.name},
                                           ImageTotal{content.name, image.runs_on(kFutureGpu)})
                              .first->second;
      ++total.count;
      total.stored_bytes += content.stored_bytes;
      if (image.kind != ImageKind::kOther && std::ranges::none_of(loaders, loads_it))
        total.unused_bytes += content.stored_bytes;
    }
  }
  std::vector<ImageTotal> list;
  for (auto& [key, total] : totals) list.push_back(std::move(total));
  return list;
}

}  // namespace

std::string_view name_of(Verdict verdict) { return std::array{"native", "jit", "fails"}[static_cast<size_t>(verdict)]; }

std::string_view name_of(Reason reason) {
  return std::array{"machine-code", "only-ptx",      "jit-forced",      "linked-at-load", "only-ir",
                    "no-image",     "not-in-image",  "part-missing",    "jit-disabled",   "no-ptx-to-force",
                    "ptx-too-new",  "cubin-too-new", "runtime-too-new", "gpu-too-new",    "gpu-too-old",
                    "ptx-refused",  "only-trap"}[static_cast<size_t>(reason)];
}

Verdict Outcome::verdict() const {
  return reason == Reason::kMachineCode ? Verdict::kNative
         : reason < Reason::kNoImage    ? Verdict::kJit
                                        : Verdict::kFails;
}

Standing Outcome::standing() const {
  if (verdict() == Verdict::kFails) return Standing::kFails;
  if (body != Body::kWorks) return Standing::kStub;
  return verdict() == Verdict::kJit ? Standing::kJit : Standing::kNative;
}

u64 FileAudit::kernel_count() const {
  u64 count = 0;
  for (const KernelGroup& group : groups) count += group.symbols.size();
  return count;
}

Verdict FileAudit::verdict(size_t environment) const {
  Verdict worst = refusal ? Verdict::kFails : Verdict::kNative;
  for (const KernelGroup& group : groups) worst = std::max(worst, group.outcomes[environment].verdict());
  return worst;
}

FileAudit judge(const std::string& path, const Inventory& inventory, const Fleet& fleet, const TryJit& try_jit) {
  std::vector<Loader> loaders;
  loaders.reserve(fleet.environments.size());
  for (const Environment& environment : fleet.environments) loaders.emplace_back(inventory, environment, try_jit);
  std::vector<size_t> waivers;
  for (size_t index = 0; index < fleet.waivers.size(); ++index) {
    if (listing::matches_path(fleet.waivers[index].file, path)) waivers.push_back(index);
  }

  std::map<std::vector<Outcome>, std::vector<std::string>> groups;
  const std::vector<Homes> homes = find_homes(inventory);
  for (u32 kernel = 0; kernel < homes.size(); ++kernel) {
    const Homes& home = homes[kernel];
    if (home.loaded.empty() && home.relocatable.empty() && home.embedded.empty()) continue;
    std::vector<Outcome> outcomes;
    outcomes.reserve(loaders.size());
    for (Loader& loader : loaders) outcomes.push_back(loader.outcome(kernel, home));
    apply_waivers(outcomes, inventory.kernels[kernel], waivers, fleet);
    groups[outcomes].push_back(inventory.kernels[kernel]);
  }

  FileAudit file{.path = path,
                 .is_linked = inventory.is_linked,
                 .runtime_major = inventory.runtime_major,
                 .images = total_images(inventory, loaders)};
  for (auto& [outcomes, symbols] : groups) {
    std::ranges::sort(symbols);
    file.groups.push_back({outcomes, std::move(symbols)});
  }
  for (const Loader& loader : loaders) file.loads.push_back(loader.load());
  for (const ModuleContent& module : inventory.modules) {
    const auto is_ir = [](const Image& image) { return image.kind == ImageKind::kOther; };
    const bool was_linked = inventory.is_linked && module.use == Use::kRelocatable;
    if (!was_linked && !module.images.empty() && std::ranges::all_of(module.images, is_ir)) ++file.modules_of_lto_ir;
  }
  return file;
}

}  // namespace wg::audit
