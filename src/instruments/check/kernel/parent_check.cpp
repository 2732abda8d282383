#include "instruments/check/kernel/parent_check.h"

#include "code/binary/cubin.h"
#include "instruments/check/kernel/launch_check.h"
#include "support/names.h"

namespace wg::check {

Kin ParentCheck::adopt(const hooks::Child& child) {
  Kin& kin = launch_.kin;
  if (kin.family == nullptr) {
    kin.family = std::make_shared<Family>(launch_.process());
    kin.member = &kin.family->root();
  }
  const NodeId launched = launch_.calling_block->order.release(child.thread / 32);
  return {kin.family, &kin.family->add_child(*kin.member, child, launched, launch_.causality)};
}

// It has the root's place in the order of streams.
std::shared_ptr<QueuedWork> ParentCheck::work_of(const hooks::Child& child) const {
  const QueuedWork& own = *launch_.work;
  hooks::Operation operation = child.operation;
  operation.channel = own.channel;
  operation.stream = own.stream;
  operation.is_in_graph = own.is_in_graph;
  operation.device = own.device;
  return std::make_shared<QueuedWork>(QueuedWork{operation, own.id, own.stack, own.queued, own.clock});
}

// A child that uses such a pointer as a generic one reaches memory of its own, and need not fault.
void ParentCheck::check_arguments(const hooks::LaunchFacts& facts) const {
  Process& process = launch_.process();
  for (const binary::Parameter& parameter : facts.kernel.parameters) {
    if (parameter.size != sizeof(u64)) continue;
    const u64 address = load<u64>(facts.arguments.data() + parameter.offset);
    const bool is_shared = address - process.memory.shared_window() <= sm::kSharedOffsetMask;
    if (!is_shared && address - process.memory.local_window() > sm::kSharedOffsetMask) continue;
    if (!process.findings.is_new(FindingKind::kOutOfBounds, address_of(&facts.kernel), parameter.offset)) continue;
    process.findings.report({FindingKind::kOutOfBounds,
                             text("a kernel passes {} a pointer to {} memory, which a child cannot reach",
                                  name_in_message(facts.kernel.name), is_shared ? "shared" : "local"),
                             "pass the value itself, or put it in global memory",
                             {launch_.work->party(process.findings, "passes it")}});
  }
}

std::unique_ptr<hooks::LaunchWatcher> ParentCheck::watch_child(const hooks::Child& child,
                                                               const hooks::LaunchFacts& facts) {
  const Process::Lock lock(launch_.process().mutex);
  check_arguments(facts);
  return std::make_unique<LaunchCheck>(launch_.process(), work_of(child), facts, watch_transfer_, adopt(child));
}

std::unique_ptr<hooks::TransferWatcher> ParentCheck::watch_child_transfer(const hooks::Child& child) {
  const Process::Lock lock(launch_.process().mutex);
  return watch_transfer_(launch_.process(), work_of(child), adopt(child));
}

void ParentCheck::answered(u32 thread) {
  constexpr u32 kResult = 4;
  RegisterTaint* registers = launch_.calling_block->warps[thread / 32].registers.get();
  if (registers == nullptr) return;
  for (const u32 slot : {kResult, kResult + 1}) registers->set(slot, 1U << thread % 32, {});
}

void ParentCheck::stored(const hooks::Reach& reach) {
  const Process::Lock lock(launch_.process().mutex);
  BlockState& block = *launch_.calling_block;
  const u64 offset = reach.address & sm::kSharedOffsetMask;
  if (reach.space == hooks::Space::kShared) {
    BlockState* owner = block.neighbour(low_word(reach.address) >> sm::kSharedOffsetBits);
    owner->shared_definedness.set(offset, reach.bytes, {});
  } else if (reach.space == hooks::Space::kLocal) {
    std::vector<LocalWord>& local = block.warps[reach.thread / 32].local;
    const u64 depth = (sm::kStackTop - 1 - offset) / 4;
    local.resize(std::max(local.size(), depth + 1));
    for (u32 word = 0; word < reach.bytes / 4; ++word) {
      LocalWord& own = local[depth - word];
      own.written |= 1U << reach.thread % 32;
      if (own.tainted != nullptr) own.tainted->clear(1U << reach.thread % 32);
    }
  } else if (const std::shared_ptr<Allocation> allocation = launch_.process().allocations.at(reach.address);
             allocation != nullptr && allocation->holds(reach.address, reach.bytes)) {
    allocation->definedness.set(reach.address - allocation->address, reach.bytes, {});
  }
}

void ParentCheck::lent(u64 address, u64 bytes) {
  const Process::Lock lock(launch_.process().mutex);
  const auto used = launch_.used.find(launch_.process().allocations.at(address).get());
  if (used != launch_.used.end()) used->second.shadow.clear(address - used->second.base(), bytes);
}

}  // namespace wg::check
