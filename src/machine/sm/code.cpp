#include "machine/sm/code.h"

#include <algorithm>

#include "code/toolkit/disassembler.h"
#include "code/toolkit/line_helper.h"
#include "machine/sm/called_copies.h"
#include "machine/sm/decoder.h"
#include "machine/sm/gangs.h"
#include "machine/sm/listings.h"
#include "machine/sm/liveness.h"
#include "machine/sm/tensor_memory.h"
#include "support/bytes.h"
#include "support/diagnostic.h"
#include "support/names.h"

namespace wg::sm {
namespace {

using toolkit::kInstructionBytes;

// Estimates what each instruction costs a lone warp, as if the code ran straight through.
class CycleEstimate {
 public:
  u16 next(const OpDetail& detail) {
    const sass::Control control = detail.instruction.encoding.control();
    const u64 before = now_;
    for (const unsigned scoreboard : SetBits(control.wait_mask)) now_ = std::max(now_, ready_[scoreboard]);
    ready_[control.write_scoreboard] = now_ + (reaches_global_memory(detail.effects) ? kMemoryLatency : kLatency);
    now_ += std::max<u64>(control.stall, 1);
    return static_cast<u16>(now_ - before);
  }

 private:
  static constexpr u64 kMemoryLatency = 260, kLatency = 24;  // An L2 hit; shared memory or a special function.

  static bool reaches_global_memory(const hooks::Effects& effects) {
    return std::ranges::any_of(effects.accesses, [](const hooks::Effects::Access& access) {
      return access.space == hooks::Space::kGlobal || access.space == hooks::Space::kGeneric;
    });
  }

  u64 now_ = 0;
  std::array<u64, 8> ready_{};
};

void mark_repeated_guards(std::span<Op> function) {
  Predicate latest;
  for (Op& op : function) {
    if (op.is_guarded()) {
      op.repeats_guard = op.guard == latest;
      latest = op.guard;
    }
    if (bit(op.detail->effects.predicates_written, latest.index)) latest = {};
  }
}

// CUDA 12 gives each word of the allocator a name, and CUDA 13 gives one to them all.
std::optional<u32> find_allocator_mbarrier(std::string_view cubin) {
  if (cubin.empty()) return std::nullopt;
  std::optional<u32> found;
  for (const binary::Symbol& symbol : binary::Elf(as_bytes(cubin)).symbols()) {
    if (symbol.name == "__nv_reservedSMEM_tcgen05_partition") found = hooks::kAllocatorStart + 0x8;
    if (symbol.name == "__nv_reservedSMEM_allocation_mask") found = hooks::kAllocatorStart + 0x18;
  }
  return found;
}

}  // namespace

Function append_function(std::string& image, const binary::Section& section) {
  if (section.bytes.empty() || section.bytes.size() % kInstructionBytes != 0) {
    throw_corrupt("cubin", "a function is not whole instructions");
  }
  Function function{std::string(section.name.substr(std::string_view(".text.").size())), image.size(),
                    section.bytes.size()};
  image.append(as_text(section.bytes));
  image.resize(round_up(image.size() + 1, Code::kAlignment));
  return function;
}

Code::Code(u64 address, std::string bytes, std::vector<Function> functions, binary::Target target,
           std::string_view cubin, std::span<const binary::Relocation> relocations)
    : address_(address),
      bytes_(std::move(bytes)),
      functions_(std::move(functions)),
      target_(target),
      cubin_(cubin),
      allocator_mbarrier_(TensorMemory::is_on(target.sm) ? find_allocator_mbarrier(cubin) : std::nullopt),
      decoded_(functions_.size()),
      suits_gangs_(functions_.size()),
      listings_(std::make_unique<Listings>(bytes_, functions_, relocations, target)) {
  ops_.reserve((bytes_.size() / kInstructionBytes + 1) * sizeof(Op));
}

Code::~Code() = default;

size_t Code::index_at(u32 pc) const {
  const auto after = std::ranges::upper_bound(functions_, pc * kInstructionBytes, {}, &Function::offset);
  return static_cast<size_t>(after - functions_.begin()) - 1;
}

std::optional<u32> Code::enter(u64 address) {
  if (!contains(address) || address % kInstructionBytes != 0 || functions_.empty()) return std::nullopt;
  const auto pc = static_cast<u32>((address - address_) / kInstructionBytes);
  const size_t index = index_at(pc);
  if (address - address_ >= functions_[index].offset + functions_[index].size) return std::nullopt;
  if (!decoded_[index].load(std::memory_order_acquire)) decode(index);
  return pc;
}

bool Code::try_to_enter(u64 address) {
  if (contains(address) && !functions_.empty() &&
      !listings_->ask_for(index_at(static_cast<u32>((address - address_) / kInstructionBytes))))
    return false;
  enter(address);
  return true;
}

void Code::decode(size_t index) {
  const std::string_view lines = listings_->lines_of(index);
  const std::scoped_lock lock(mutex_);
  if (decoded_[index]) return;
  const Function& function = functions_[index];
  const auto first = static_cast<u32>(function.offset / kInstructionBytes);
  Position position{
      .sm = target_.sm, .pc = first, .first = first, .end = first + low_word(function.size / kInstructionBytes)};

  auto* ops = reinterpret_cast<Op*>(ops_.data());
  CycleEstimate estimate;
  CalledCopies copies(cubin_);
  u32 cycles = 0;
  const auto place = [&](Op op, u32 cost) {
    op.pc = position.pc;
    op.cycles_before = cycles;
    op.cycles_after = cycles += cost;
    ops[position.pc++] = op;
  };
  for (const std::string_view line : split(lines, '\n')) {
    OpDetail& detail = details_.emplace_back();
    detail.instruction = sass::parse(line, load<sass::Encoding>(&bytes_[position.pc * kInstructionBytes]));
    const std::optional<Op> copy = copies.decode(details_, position);
    const Op op = copy ? *copy : sm::decode(detail, position);
    place(op, estimate.next(detail));
  }
  suits_gangs_[index] = u8{sm::suits_gangs({ops + first, ops + position.pc})};
  mark_live_registers({ops + first, ops + position.pc});
  mark_repeated_guards({ops + first, ops + position.pc});
  place(end_of_function(), 0);
  decoded_[index].store(true, std::memory_order_release);
}

std::string Code::describe(u32 pc) const {
  const Function& function = function_at(pc);
  const u64 offset = pc * kInstructionBytes - function.offset;
  const std::optional<std::string> line = toolkit::source_line(cubin_, function.name, offset);
  return text("{:#06x} of {}{}", offset, name_in_message(function.name), line ? text(" ({})", *line) : "");
}

}  // namespace wg::sm
