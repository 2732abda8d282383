#include "machine/sm/called_copies.h"

#include "machine/sm/isa/async_copy.h"
#include "machine/sm/isa/tensor_box.h"
#include "machine/sm/system_calls.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace {

using Kind = sass::Operand::Kind;

constexpr std::string_view kPrefix = "__cuda_syscall_cp_async_bulk_";
constexpr u32 kBankOfAddresses = 4;
// The registers of the arguments. A mask comes just before the mbarrier, and im2col's offsets are on the stack.
constexpr u8 kStack = 1, kTarget = 4, kSource = 6, kSizeOrCorner = 8, kBulkMbarrier = 10, kTensorMbarrier = 14;

struct CalledCopy {
  u32 address = 0;  // Of the function.
  Row callee = kZeroRow;
  u8 rank = 0;  // 0 for a copy that has no tensor map.
  bool multicast = false, im2col = false;

  u8 mbarrier() const { return rank == 0 ? kBulkMbarrier : kTensorMbarrier; }
};

std::optional<CalledCopy> copy_named(std::string_view name) {
  for (const bool multicast : {false, true}) {
    const char* cast = multicast ? "multicast" : "unicast";
    if (name == text("{}{}", kPrefix, cast)) return CalledCopy{.multicast = multicast};
    for (unsigned rank = 1; rank <= TensorMap::kMaxRank; ++rank) {
      for (const bool im2col : {false, rank >= 3}) {
        if (name == text("{}tensor_{}d_{}_{}", kPrefix, rank, im2col ? "im2col" : "tile", cast))
          return CalledCopy{.rank = static_cast<u8>(rank), .multicast = multicast, .im2col = im2col};
      }
    }
  }
  return std::nullopt;
}

void copy_bytes(const Group& group, size_t place, u64 source, u32 bytes, const Receivers& receivers) {
  if (bytes == 0) return;
  const u8* from = locate_indirect(group, {Space::kGlobal, AccessKind::kLoad, bytes, 16}, source, place);
  Delivery delivery(group, place);
  for (const unsigned rank : SetBits(receivers.ranks)) {
    const u32 to = in_block(rank, receivers.address);
    delivery.move(locate_in_bulk(group, {Space::kShared, AccessKind::kStore, bytes, 16}, to, place), from, bytes);
    delivery.tell({Space::kShared, Space::kGlobal, to, source, bytes});
    delivery.complete_on(receivers.mbarrier_of(rank), bytes);
  }
  group.work.global_bytes += bytes;
}

void make_copy(const Op& op, Group& group) {
  group.launch.services->note_unconfirmed("a form of bulk copy that only sm_120 has");
  const auto copy = op.mode<CalledCopy>();
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    if (group.read(copy.callee)[place] != copy.address)
      throw Fault(Fault::Kind::kNotModelled, "one call leads both to the driver's bulk copy and elsewhere");
    const auto word = [&](unsigned index) { return group.read(static_cast<Row>(kRegisterRow + index))[place]; };
    const u32 ranks = receiving_ranks(copy.multicast, word(copy.mbarrier() - 1U) << 16, word(kTarget));
    const Receivers receivers{ranks, word(kTarget), word(copy.mbarrier())};
    const u64 source = join(word(kSource), word(kSource + 1));
    if (copy.rank == 0) return copy_bytes(group, place, source, word(kSizeOrCorner) & ~15U, receivers);
    BoxRequest request{copy.im2col ? Traversal::kIm2col : Traversal::kTiled, copy.rank, source};
    for (unsigned i = 0; i < copy.rank; ++i) request.corner[i] = static_cast<i32>(word(kSizeOrCorner + i));
    for (unsigned i = 0; copy.im2col && i + 2 < copy.rank; ++i) {
      const Location offset = locate(group, {Space::kLocal, AccessKind::kLoad, 2}, word(kStack) + 2 * i, place);
      request.offsets |= static_cast<u16>(load<u16>(offset.data) << (i * TensorMap{.rank = copy.rank}.spatial_bits()));
    }
    load_box(group, place, request, receivers);
  });
}

using Earlier = std::deque<OpDetail>::const_reverse_iterator;

Earlier writer_of(u32 index, const Earlier& from, const Earlier& end) {
  return std::find_if(from, end, [&](const OpDetail& detail) {
    return std::ranges::any_of(detail.effects.writes, [&](const hooks::RegisterRange& range) {
      return !range.uniform && index - range.first < range.count;
    });
  });
}

// ptxas writes `MOV R0, offset; LDC.64 R2, c[0x4][R0]; CALL.ABS R2`.
std::optional<u64> offset_of_callee(const Earlier& call, const Earlier& end) {
  const Earlier load = writer_of(call->instruction.operands[0].index, call + 1, end);
  if (load == end || load->instruction.opcode != "LDC") return std::nullopt;
  const sass::Operand& constant = load->instruction.operands.back();
  if (constant.bank != kBankOfAddresses) return std::nullopt;
  if (constant.index == sass::kZeroRegister) return constant.value;
  const Earlier move = writer_of(constant.index, load + 1, end);
  if (move == end || move->instruction.opcode != "MOV" || move->instruction.operands[1].kind != Kind::kNumber)
    return std::nullopt;
  return constant.value + move->instruction.operands[1].value;
}

std::map<u64, std::string_view> find_names(std::string_view cubin) {
  std::map<u64, std::string_view> names;
  if (cubin.find(kPrefix) == std::string_view::npos) return names;
  const binary::Elf elf(as_bytes(cubin));
  const std::vector<binary::Symbol> symbols = elf.symbols();
  for (const binary::Section& table : elf.sections()) {
    if (!binary::Elf::holds_relocations(table) || elf.section(table.info).name != ".nv.constant4") continue;
    for (const binary::Relocation& relocation : binary::Elf::relocations(table)) {
      if (relocation.symbol < symbols.size() && symbols[relocation.symbol].name.starts_with(kPrefix))
        names[relocation.offset] = symbols[relocation.symbol].name;
    }
  }
  return names;
}

}  // namespace

std::optional<Op> CalledCopies::decode(std::deque<OpDetail>& details, const Position& position) {
  const sass::Instruction& call = details.back().instruction;
  if (position.sm < 120 || call.opcode != "CALL" || call.modifiers != std::vector<std::string>{"ABS", "NOINC"} ||
      call.operands.size() != 1 || call.operands[0].kind != Kind::kRegister) {
    return std::nullopt;
  }
  const std::optional<u64> offset =
      offset_of_callee(details.crbegin(), details.crbegin() + (position.pc - position.first + 1));
  if (!offset) return std::nullopt;
  if (!names_) names_ = find_names(cubin_);
  const auto name = names_->find(*offset);
  std::optional<CalledCopy> copy = name == names_->end() ? std::nullopt : copy_named(name->second);
  if (!copy) return std::nullopt;

  Decoder decoder(details.back(), position);
  static_cast<hooks::Meaning&>(decoder.effects()) = find_row("UBLKCP")->meaning;
  decoder.hints({"ABS", "NOINC"});
  copy->callee = decoder.in_registers(2);
  copy->address = low_word(system_call_address(name->second));
  std::vector<hooks::RegisterRange>& reads = decoder.effects().reads;
  reads.push_back({false, kTarget, 1});
  reads.push_back({false, kSource, static_cast<u8>(2 + std::max<u8>(copy->rank, 1))});
  reads.push_back({false, copy->mbarrier(), 1});
  if (copy->multicast) reads.push_back({false, static_cast<u8>(copy->mbarrier() - 1), 1});
  decoder.run(make_copy, *copy);
  return decoder.finish(false);
}

}  // namespace wg::sm
