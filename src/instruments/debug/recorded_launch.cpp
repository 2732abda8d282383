#include "instruments/debug/recorded_launch.h"

#include <elf.h>

#include "code/binary/cubin.h"
#include "code/toolkit/disassembler.h"

namespace wg::debug {

using toolkit::kInstructionBytes;

bool RecordedModule::starts_function(const sm::Code& code, u32 pc) {
  if (!starts_) {
    starts_.emplace();
    std::map<std::string, u64, std::less<>> offsets;
    for (const sm::Function& function : code.functions()) offsets[".text." + function.name] = function.offset;
    const binary::Elf elf(as_bytes(cubin));
    for (const binary::Symbol& symbol : elf.symbols()) {
      const auto section = symbol.type == STT_FUNC ? offsets.find(elf.section(symbol.section).name) : offsets.end();
      if (section != offsets.end()) starts_->insert(low_word((section->second + symbol.value) / kInstructionBytes));
    }
  }
  return starts_->contains(pc);
}

// A kernel with no frame only sets the stack pointer, and never reads it.
bool RecordedModule::has_stack(u32 entry) {
  const auto [known, is_new] = has_stack_.try_emplace(entry);
  const auto is_pointer = [](const hooks::RegisterRange& range) {
    return !range.uniform && kStackPointer - range.first < range.count;
  };
  for (u32 index = 0; is_new && index < code->function_at(entry).size / kInstructionBytes; ++index) {
    const hooks::Effects& effects = code->ops()[entry + index].detail->effects;
    if (effects.control == hooks::Control::kFarCall || std::ranges::any_of(effects.reads, is_pointer))
      known->second = true;
  }
  return known->second;
}

RecordedLaunch::RecordedLaunch(std::shared_ptr<RecordedModule> of_module, const hooks::LaunchFacts& launch, u32 device)
    : module(std::move(of_module)),
      facts{.module = launch.module.id,
            .kernel = launch.kernel.name,
            .has_lines = launch.module.has_lines,
            .device = device,
            .shared_start = launch.shared.start,
            .shared_bytes = launch.shared.bytes},
      bank_places(launch.banks) {
  for (const auto [offset, size] : launch.kernel.parameters)
    facts.parameters.push_back({launch.kernel.parameter_base + offset, size});
}

void RecordedLaunch::start(u64 number, const sm::Launch& live, const std::shared_ptr<sm::Code>& code) {
  module->code = code;
  facts.number = number;
  facts.entry = live.entry;
  facts.grid = live.info.grid;
  facts.block = live.info.block;
  facts.cluster = live.cluster;
  facts.registers = live.info.registers;

  shape = live;
  for (size_t index = 0; index < banks.size(); ++index) {
    const std::span<const u8> content = live.banks[index];
    Bank& latest = module->banks[index];
    if (latest == nullptr || !std::ranges::equal(*latest, content))
      latest = std::make_shared<std::vector<u8>>(content.begin(), content.end());
    banks[index] = latest;
    shape.banks[index] = *latest;
  }
  shape.info.constants = shape.banks[0];
  shape.info.cubin = module->cubin;
  shape.services = nullptr;
  shape.link = nullptr;
  shape.thread_indices = {};
}

wire::Launch RecordedLaunch::describe() const {
  wire::Launch whole = facts;
  whole.constants = *banks[0];
  if (stack != nullptr) whole.stack = records::frames_of(*stack);
  return whole;
}

u32 RecordedLaunch::instructions() const {
  const sm::Function& last = code().functions().back();
  return low_word((last.offset + last.size) / kInstructionBytes + 1);
}

u64 RecordedLaunch::cluster_of(Dim3 block) const {
  const Dim3 size = facts.cluster;
  const u64 across = facts.grid.x / size.x, down = facts.grid.y / size.y;
  return (block.z / size.z * down + block.y / size.y) * across + block.x / size.x;
}

u32 RecordedLaunch::rank_of(Dim3 block) const {
  const Dim3 size = facts.cluster;
  return (block.z % size.z * size.y + block.y % size.y) * size.x + block.x % size.x;
}

Dim3 RecordedLaunch::block_of(u64 cluster, u32 rank) const {
  const Dim3 first = shape.first_block_of(cluster), inner = facts.cluster.position(rank);
  return {first.x + inner.x, first.y + inner.y, first.z + inner.z};
}

}  // namespace wg::debug
