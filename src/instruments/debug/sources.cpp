// How a slicer finds the step that last wrote a cell.
#include "instruments/debug/slicer.h"

namespace wg::debug {
namespace {

using wire::Cell;
using wire::Element;
using wire::Step;

Element element_of(hooks::Number number) {
  switch (number) {
    case hooks::Number::kU32: return Element::kU32;
    case hooks::Number::kI32: return Element::kI32;
    case hooks::Number::kF16: return Element::kF16;
    case hooks::Number::kBf16: return Element::kBF16;
    case hooks::Number::kTf32:
    case hooks::Number::kF32: return Element::kF32;
    case hooks::Number::kF64: return Element::kF64;
    default: return Element::kUnknown;
  }
}

bool only_moves(const hooks::Effects& effects) {
  using hooks::Dataflow;
  const bool reaches_memory = effects.memory.kind != hooks::MemoryUse::Kind::kNone &&
                              effects.arithmetic.kind != hooks::Arithmetic::Kind::kProduct &&
                              effects.memory.update == hooks::MemoryUse::Update::kNone;
  return reaches_memory || effects.dataflow == Dataflow::kMoves || effects.dataflow == Dataflow::kShuffles ||
         effects.dataflow == Dataflow::kSelects;
}

// A double's link has both words, and its cell is the upper.
std::optional<u32> word_in(const wire::Link& link) {
  if (!link.bits) return std::nullopt;
  return link.cell.bytes == sizeof(double) ? high_word(*link.bits) : low_word(*link.bits);
}

}  // namespace

u32 Slicer::add(Step step) {
  slice_.steps.push_back(std::move(step));
  return low_word(slice_.steps.size() - 1);
}

void Slicer::mention(const RecordedLaunch& launch) {
  if (mentioned_.insert(launch.facts.number).second) slice_.launches.push_back(launch.describe());
}

u32 Slicer::add_instruction(const RecordedLaunch& launch, const wire::Thread& thread, const wire::Moment& moment,
                            u32 pc, const Cell& result) {
  const auto [entry, is_new] = known_.try_emplace({moment, thread.index, result}, low_word(slice_.steps.size()));
  if (!is_new) return entry->second;
  mention(launch);
  const sm::OpDetail& op = *launch.code().ops()[pc].detail;
  const hooks::Number updated = op.effects.memory.number;
  return add({.kind = Step::Kind::kInstruction,
              .words = op.instruction.text,
              .is_followed = false,
              .launch = launch.facts.number,
              .moment = moment,
              .thread = thread,
              .pc = pc,
              .result = result,
              .only_moves = only_moves(op.effects),
              .in = element_of(updated != hooks::Number::kNone ? updated : op.effects.arithmetic.in),
              .out = element_of(updated != hooks::Number::kNone ? updated : op.effects.arithmetic.out)});
}

u32 Slicer::add_store(const Stretch& stretch, const StoreIndex::Store& store, const Cell& cell) {
  const u32 step = add_instruction(*stretch.launch, store.thread, store.moment, store.pc, cell);
  if (store.source)
    copied_from_[step] = {store.source->kind, store.source->address + cell.address - store.cell.address, cell.bytes};
  return step;
}

// The host's pinned memory is the end of the way, unless something that is known has written it.
u32 Slicer::add_transfer(const Transfer& transfer, const Cell& cell) {
  Step step{.kind = transfer.kind,
            .words = std::string(transfer.name),
            .moment = {transfer.epoch},
            .result = cell,
            .only_moves = true,
            .offset = transfer.offset_of(cell.address),
            .size = transfer.bytes * transfer.lines};
  if (transfer.stack != nullptr) {
    const auto [frames, is_new] = stacks_.try_emplace(&transfer);
    if (is_new) step.stack = frames->second = records::frames_of(*transfer.stack);
  }
  if (step.kind != Step::Kind::kDeviceCopy) return add(std::move(step));
  step.is_followed = false;
  const u32 index = add(std::move(step));
  copied_from_[index] = {Cell::Kind::kGlobal, transfer.source_of(cell.address), cell.bytes};
  return index;
}

u32 Slicer::source_of(const wire::Link& link, const Reader& reader) {
  const Cell& cell = link.cell;
  if (cell.kind == Cell::Kind::kGlobal) return writer_in_global(link, reader.moment);
  if (cell.kind != Cell::Kind::kConstant) return writer_in_cluster(link, reader);
  const u32 bank = high_word(cell.address);
  if (bank == 0) return add({.kind = Step::Kind::kParameter, .launch = reader.launch->facts.number, .result = cell});
  const u64 start = reader.launch->bank_places.at(bank).address;
  if (start == 0) return add({.kind = Step::Kind::kInitial, .result = cell});
  return writer_in_global({.cell = {Cell::Kind::kGlobal, start + low_word(cell.address), std::min(cell.bytes, 4U)}},
                          {reader.launch->first_epoch});
}

u32 Slicer::writer_in_cluster(const wire::Link& link, const Reader& reader) {
  const RecordedLaunch& launch = *reader.launch;
  const Cell cell{link.cell.kind, link.cell.address, std::min(link.cell.bytes, 4U)};
  const u64 cluster = launch.cluster_of(reader.thread.block);
  for (const Stretch* stretch = history_.last_before(reader.moment.epoch + 1, launch); stretch != nullptr;
       stretch = history_.last_before(stretch->epoch, launch)) {
    const Archive::Presence presence = archive_.presence(*stretch, cluster);
    if (!presence.is_there) continue;
    if (cell.is_memory()) {
      if (const auto store = archive_.stores_of(*stretch, cluster)->last(cell, reader.thread, reader.moment))
        return add_store(*stretch, *store, cell);
    } else {
      const std::shared_ptr<const WarpTrace> trace = archive_.trace_of(*stretch, reader.thread);
      if (const WarpTrace::Entry* entry = trace->last_writer(cell, reader.thread.lane(), reader.moment)) {
        const u32 lane = bit(entry->lanes, reader.thread.lane()) ? reader.thread.lane() : lowest_bit(entry->lanes);
        if (link.bits && trace->written(*entry, cell, lane) != word_in(link)) return add({.kind = Step::Kind::kDriver});
        const wire::Thread writer{reader.thread.block, reader.thread.warp() * sm::kLanes + lane};
        return add_instruction(launch, writer, entry->moment, entry->pc, cell);
      }
    }
    if (presence.begins) return add({.kind = Step::Kind::kUnwritten, .result = cell});
  }
  return add({.kind = Step::Kind::kForgotten});
}

// The host's writes are not seen, but they show where a plain store gave something else than was read.
bool Slicer::was_overwritten(const wire::Link& link, const Stretch& stretch, const StoreIndex::Store& store) {
  const sm::OpDetail& op = *stretch.launch->code().ops()[store.pc].detail;
  const bool is_plain = op.effects.memory.kind == hooks::MemoryUse::Kind::kDirect &&
                        op.effects.memory.update == hooks::MemoryUse::Update::kNone;
  if (!link.bits || !is_plain || !history_.memory().is_on_host(link.cell.address)) return false;
  const std::shared_ptr<const WarpTrace> trace = archive_.trace_of(stretch, store.thread);
  const WarpTrace::Entry* entry = trace->at(store.moment);
  if (entry == nullptr) return false;
  const std::vector<Operand> operands = operands_of(*trace, *entry, op, store.thread.lane(), link.cell);
  const bool has_data = !operands.empty() && operands.front().link.use == wire::Link::Use::kData;
  const u64 offset = link.cell.address - store.cell.address,
            bytes = std::min<u64>(link.cell.bytes, store.cell.bytes - offset);
  const u64 stored = has_data ? operands.front().link.bits.value_or(0) >> (offset % 4 * 8) : 0;
  return ((stored ^ *link.bits) & low_mask(low_word(8 * bytes))) != 0;
}

u32 Slicer::writer_in_global(const wire::Link& link, const wire::Moment& before) {
  const Cell& cell = link.cell;
  const Transfer* transfer = history_.transfer_to(cell.address, before.epoch);
  for (const u64 epoch : std::views::reverse(history_.inputs().writers(cell.address))) {
    if (transfer != nullptr && epoch < transfer->epoch) break;
    if (wire::Moment{epoch} >= before) continue;
    const Stretch* stretch = history_.stretch_at(epoch);
    if (stretch == nullptr) return add({.kind = Step::Kind::kForgotten});
    if (const auto store = archive_.stores_of(*stretch, std::nullopt)->last(cell, {}, before))
      return was_overwritten(link, *stretch, *store) ? add({.kind = Step::Kind::kHost, .result = cell})
                                                     : add_store(*stretch, *store, cell);
  }
  if (transfer != nullptr) return add_transfer(*transfer, cell);
  return add({.kind = history_.memory().is_on_host(cell.address) ? Step::Kind::kHost : Step::Kind::kUnwritten,
              .result = cell});
}

}  // namespace wg::debug
