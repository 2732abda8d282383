#include "instruments/coverage/counter.h"

#include <set>

#include "code/binary/cubin.h"
#include "code/toolkit/assembler.h"
#include "instruments/coverage/code_map.h"
#include "instruments/coverage/launch_count.h"
#include "support/diagnostic.h"
#include "support/frameworks.h"

namespace wg::coverage {
namespace {

// The driver's lock guards it. What `of` returns stays where it is.
class Maps {
 public:
  explicit Maps(records::Sink& sink) : sink_(sink) {}

  const MappedCubin& of(std::string_view cubin, bool is_loaded) {
    const std::string blob = sink_.keep(cubin);
    const auto [entry, is_new] = cubins_.try_emplace({blob, is_loaded}, MappedCubin{blob});
    MappedCubin& mapped = entry->second;
    if (!is_new) return mapped;
    const records::CodeMap map{blob, is_loaded, map_functions(binary::Elf(as_bytes(cubin)))};
    for (u32 index = 0; index < map.functions.size(); ++index) mapped.functions[map.functions[index].name] = index;
    sink_.put(map);
    return mapped;
  }

  void load(const hooks::ModuleFacts& module) {
    if (module.has_lines) modules_[module.id] = &of(module.cubin, true);
  }

  std::unique_ptr<hooks::LaunchWatcher> watch(const hooks::LaunchFacts& launch) {
    if (const auto module = modules_.find(launch.module.id); module != modules_.end())
      return count_launch(*module->second, sink_);
    if (unmapped_.insert(launch.kernel.name).second) sink_.put(records::UnmappedKernel{launch.kernel.name});
    return nullptr;
  }

 private:
  records::Sink& sink_;
  std::map<std::pair<std::string, bool>, MappedCubin> cubins_;
  std::map<u64, const MappedCubin*> modules_;
  std::set<std::string> unmapped_;
};

// Any image shows which lines have code, if the GPU would load none.
std::string cubin_for(const std::vector<binary::Image>& images, u32 sm) {
  const binary::Image* image = binary::choose_image(images, sm).image;
  if (image == nullptr) {
    const auto other = std::ranges::find(images, binary::ImageKind::kCubin, &binary::Image::kind);
    return other == images.end() || other->target.sm < 70 ? "" : other->unpack();
  }
  std::string content = image->unpack();
  if (image->kind == binary::ImageKind::kCubin) return content;
  const bool has_lines = content.find("\t.loc") != std::string::npos;
  return has_lines ? toolkit::assemble(content, {sm, image->target.scope}).cubin : "";
}

class CountedDevice final : public hooks::DeviceWatcher {
 public:
  explicit CountedDevice(Maps& maps) : maps_(maps) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    return maps_.watch(facts);
  }

 private:
  Maps& maps_;
};

class Counter final : public hooks::Instrument {
 public:
  Counter(u32 sm, records::Sink& sink) : sm_(sm), maps_(sink) {}

  hooks::Needs needs() const override { return {.all_code = true}; }

  // A framework holds gigabytes of code, and none of it is the user's.
  void registered_code(std::span<const binary::Image> images, std::string_view origin) override {
    if (is_in_framework(origin)) return;
    try {
      const std::string cubin = cubin_for({images.begin(), images.end()}, sm_);
      if (!cubin.empty() && binary::Elf(as_bytes(cubin)).find(".debug_line") != nullptr) maps_.of(cubin, false);
    } catch (const BadInput&) {  // The program hears of corrupt code when it uses it.
    }
  }

  void loaded(const hooks::ModuleFacts& module) override { maps_.load(module); }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    return std::make_unique<CountedDevice>(maps_);
  }

 private:
  u32 sm_;
  Maps maps_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_counter(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Counter>(settings.sm, sink);
}

}  // namespace wg::coverage
