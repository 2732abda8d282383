#include "command/debugger/session/program.h"

#include "code/binary/device_code.h"
#include "support/diagnostic.h"

namespace wg::debugger {

Module& Program::module_of(Inferior& inferior, const wire::Launch& launch) {
  const std::pair key(inferior.current().id, launch.module);
  if (const auto known = loaded_.find(key); known != loaded_.end()) return known->second;
  try {
    return loaded_.try_emplace(key, inferior.ask(wire::AskModule{launch.module}), types_).first->second;
  } catch (const BadInput& error) {
    throw Refusal(error.what());
  }
}

const Declarations& Program::declarations_of(Inferior& inferior, const wire::Launch& launch) {
  const Inferior::Process& process = inferior.current();
  return declared_
      .try_emplace({process.id, launch.module, launch.entry, launch.shared_bytes}, module_of(inferior, launch), launch,
                   process.spool, sources_, types_)
      .first->second;
}

void Program::forget_processes() {
  declared_.clear();
  loaded_.clear();
  sources_ = {};
}

// The newest image of each module stands for the others, which have the same lines.
void Program::read_file() {
  in_file_.emplace();
  try {
    const MappedFile file(file_.c_str());
    if (!binary::may_hold_device_code(file.bytes())) return;
    for (const binary::Module& module : binary::find_device_code({file.bytes(), true}).modules) {
      const auto images = std::views::reverse(module.images);
      const auto image = std::ranges::find(images, binary::ImageKind::kCubin, &binary::Image::kind);
      std::string cubin = image != images.end() ? image->unpack() : "";
      if (!cubin.empty() && binary::Elf(as_bytes(cubin)).find(".debug_line") != nullptr)
        in_file_->emplace_back(wire::Module{std::move(cubin)}, types_);
    }
  } catch (const BadInput&) {  // It may be a name on the PATH. Its code is then known once it runs.
  }
}

std::vector<Module*> Program::known_modules() {
  if (!in_file_) read_file();
  std::vector<Module*> all;
  for (Module& module : *in_file_) all.push_back(&module);
  for (auto& [key, module] : loaded_) all.push_back(&module);
  return all;
}

InlineChain visible_chain(Module& module, u32 entry, const Module::Run& run) {
  const std::vector<Module::Run>& of_kernel = module.runs_of(module.function_at(entry));
  const auto first = std::ranges::find_if(of_kernel, [](const Module::Run& each) { return !each.chain.empty(); });
  if (first == of_kernel.end() || !is_own(first->chain.back())) return run.chain;
  return {std::ranges::find_if(run.chain, debug_info::is_own), run.chain.end()};
}

}  // namespace wg::debugger
