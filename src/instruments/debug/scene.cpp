#include "instruments/debug/scene.h"

#include "machine/sm/access.h"
#include "machine/sm/waits.h"
#include "support/text.h"

namespace wg::debug {
namespace {

using Kind = wire::Cell::Kind;

Refusal no_memory(std::string_view space, u64 address) {
  return Refusal(text("there is no {} at {:#x}", space, address));
}

void read_global(const Scene& scene, u64 address, std::span<u8> bytes) {
  while (!bytes.empty()) {
    const u64 within = address % kChunkBytes, count = std::min(bytes.size(), kChunkBytes - within);
    const u8* chunk = scene.past != nullptr ? scene.past->chunk_at(address) : nullptr;
    const u8* data =
        chunk != nullptr ? chunk + within : scene.launch->shape.memory->translate_for_reading(address, count);
    if (data == nullptr) throw no_memory("memory that the GPU can reach", address);
    std::memcpy(bytes.data(), data, count);
    bytes = bytes.subspan(count);
    address += count;
  }
}

void read_local(const sm::Block& block, u32 thread, u64 address, std::span<u8> bytes) {
  const u64 size = block.launch->local_bytes, first = address - (sm::kStackTop - size);
  if (first > size || bytes.size() > size - first) throw no_memory("local memory", address);
  for (u64 at = first; u8 & byte : bytes) {
    byte = static_cast<u8>(block.local_row(low_word(at / 4))[thread] >> (at % 4 * 8));
    ++at;
  }
}

void read_from(std::span<const u8> memory, std::string_view space, u64 offset, std::span<u8> bytes) {
  if (offset > memory.size() || bytes.size() > memory.size() - offset) throw no_memory(space, offset);
  std::ranges::copy(memory.subspan(offset, bytes.size()), bytes.begin());
}

wire::Cell shared_cell(u32 rank, u64 address) {
  return {Kind::kShared, u64{rank} << sm::kSharedOffsetBits | (address & sm::kSharedOffsetMask)};
}

}  // namespace

const sm::Block& Scene::block_at(Dim3 index) const {
  if (cluster == nullptr) throw Refusal("the launch has ended, and its threads with it");
  if (launch->cluster_of(index) != cluster->number()) throw Refusal(text("block {} is not running", to_string(index)));
  return cluster->block(launch->rank_of(index));
}

std::vector<wire::Split> Scene::splits() const {
  std::vector<wire::Split> all;
  if (cluster == nullptr) return all;
  const bool has_jumped = moment.is_after && launch->code().ops()[pc].detail->effects.control != hooks::Control::kNone;
  for (u32 index = 0; index < cluster->size(); ++index) {
    const sm::Block& block = cluster->block(index);
    for (const unsigned warp : SetBits(block.living)) {
      const sm::Warp& state = block.warps[warp];
      for (const sm::Split& split : sm::splits_of(state)) {
        wire::Split& told = all.emplace_back(wire::Split{block.index, warp, split.lanes, split.pc});
        const bool is_member = index == rank && bit(warps, warp);
        if (is_member && split.lanes == state.active && !has_jumped) {
          told.pc = moment.is_after ? pc + 1 : pc;
          told.is_issuing = !moment.is_after;
        } else if (split.wait != sm::Wait::kNone) {
          told.wait = sm::describe_wait(block, split);
          --told.pc;
        }
        told.has_started = is_member || told.pc != launch->facts.entry;
      }
    }
  }
  return all;
}

std::optional<u32> Scene::pc_of(const wire::Thread& thread) const {
  const sm::Block& block = block_at(thread.block);
  const bool is_issuing = block.rank == rank && bit(warps, thread.warp()) && !moment.is_after;
  if (is_issuing && bit(block.warps[thread.warp()].active, thread.lane())) return pc;
  for (const wire::Split& split : splits()) {
    if (split.block == thread.block && split.warp == thread.warp() && bit(split.lanes, thread.lane())) return split.pc;
  }
  return std::nullopt;
}

std::vector<const Calls::Call*> Scene::calls_of(const wire::Thread& thread) const {
  return calls->of(block_at(thread.block).rank, thread.index);
}

wire::Thread Scene::thread_at(unsigned warp, u32 lanes) const {
  return {cluster->block(rank).index, warp * sm::kLanes + lowest_bit(lanes)};
}

wire::Cell Scene::cell_at(const wire::Thread& thread, wire::Space space, u64 address) const {
  const memory::AddressSpace& memory = *launch->shape.memory;
  switch (space) {
    case wire::Space::kShared: return shared_cell(launch->rank_of(thread.block), address);
    case wire::Space::kLocal: return {Kind::kLocal, address & sm::kSharedOffsetMask};
    case wire::Space::kConstant: return {Kind::kConstant, address};
    case wire::Space::kGeneric: break;
  }
  if (high_word(address) == high_word(memory.shared_window())) return {Kind::kShared, low_word(address)};
  if (const u64 local = address - memory.local_window(); local <= sm::kSharedOffsetMask) return {Kind::kLocal, local};
  return {Kind::kGlobal, address};
}

void Scene::read(const wire::Thread& thread, const wire::Cell& cell, std::span<u8> bytes) const {
  if (cell.kind == Kind::kGlobal) return read_global(*this, cell.address, bytes);
  if (cell.kind == Kind::kConstant) {
    const u32 bank = high_word(cell.address);
    if (bank >= sm::kConstantBanks) throw no_memory("constant memory", cell.address);
    return read_from(launch->shape.banks[bank], "constant memory", low_word(cell.address), bytes);
  }
  const sm::Block& block = block_at(thread.block);
  if (cell.kind == Kind::kLocal) return read_local(block, thread.index, cell.address, bytes);
  const u32 owner = low_word(cell.address >> sm::kSharedOffsetBits);
  if (cell.kind != Kind::kShared || owner >= cluster->size()) throw no_memory("shared memory", cell.address);
  read_from({cluster->block(owner).shared(), launch->shape.shared_bytes}, "shared memory",
            cell.address & sm::kSharedOffsetMask, bytes);
}

// A plain instruction for shared memory ignores the rank in its address.
wire::Cell cell_of(const hooks::Dispatch& dispatch, hooks::Space space, u64 address, u32 bytes) {
  using hooks::Space;
  const hooks::MemoryUse::Kind use = dispatch.effects().memory.kind;
  const bool has_rank =
      space == Space::kGeneric || use == hooks::MemoryUse::Kind::kRemoteStore || dispatch.effects().accesses.empty();
  switch (space == Space::kGeneric ? dispatch.space_of(address) : space) {
    case Space::kShared:
      return {Kind::kShared, has_rank ? low_word(address) : shared_cell(dispatch.rank(), address).address, bytes};
    case Space::kLocal: return {Kind::kLocal, address & sm::kSharedOffsetMask, bytes};
    case Space::kConstant:
      return {Kind::kConstant, join(low_word(address), dispatch.effects().constants.front().bank), bytes};
    default: return {Kind::kGlobal, address, bytes};
  }
}

}  // namespace wg::debug
