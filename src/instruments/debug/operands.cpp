#include "instruments/debug/operands.h"

namespace wg::debug {
namespace {

using hooks::Dataflow;
using wire::Cell;
using Kind = wire::Cell::Kind;
using Use = wire::Link::Use;
using MemoryKind = hooks::MemoryUse::Kind;
using OperandKind = sass::Operand::Kind;

std::optional<Cell> cell_named_by(const sass::Operand& operand) {
  switch (operand.kind) {
    case OperandKind::kRegister: return Cell{Kind::kRegister, operand.index};
    case OperandKind::kUniformRegister: return Cell{Kind::kUniform, operand.index};
    case OperandKind::kPredicate: return Cell{Kind::kPredicate, operand.index};
    case OperandKind::kUniformPredicate: return Cell{Kind::kPredicate, sm::kUniformPredicate + operand.index};
    default: return std::nullopt;
  }
}

class Finder {
 public:
  Finder(const WarpTrace& trace, const WarpTrace::Entry& entry, const sm::OpDetail& op, u32 lane, const Cell& result)
      : trace_(trace),
        entry_(entry),
        effects_(op.effects),
        instruction_(op.instruction),
        lane_(lane),
        result_(result) {}

  std::vector<Operand> find() {
    if (!effects_.accesses.empty()) {
      add_accesses();
    } else if (effects_.dataflow == Dataflow::kShuffles) {
      add_shuffle();
    } else if (effects_.dataflow == Dataflow::kMatrix && effects_.memory.kind == MemoryKind::kNone) {
      add_fragments();
    } else if (effects_.dataflow == Dataflow::kSelects && operands().size() == 4) {
      add_selection();
    } else {
      add_all();
    }
    if (const std::optional<Cell> guard = cell_named_by(instruction_.guard)) add(Use::kCondition, *guard, lane_);
    return std::move(found_);
  }

 private:
  const std::vector<sass::Operand>& operands() const { return instruction_.operands; }

  // RZ and PT are not read, and the stack pointer explains nothing. A double is followed by the word that has its
  // exponent.
  void add(Use use, Cell cell, u32 lane, bool is_double = false) {
    std::optional<u64> bits = trace_.read(entry_, cell, lane);
    if (!bits || cell == Cell{Kind::kRegister, kStackPointer}) return;
    if (const std::optional<u32> high =
            is_double ? trace_.read(entry_, {cell.kind, cell.address + 1}, lane) : std::nullopt) {
      bits = join(low_word(*bits), *high);
      cell = {cell.kind, cell.address + 1, sizeof(double)};
    }
    const auto is_same = [&](const Operand& other) { return other.link.cell == cell && other.lane == lane; };
    if (std::ranges::none_of(found_, is_same)) found_.push_back({{use, cell, bits}, lane});
  }

  void add_accumulator(const Cell& cell) {
    if (const std::optional<u32> bits = trace_.read(entry_, cell, lane_))
      found_.push_back({{Use::kData, cell, *bits, true}, lane_});
  }

  void add_memory(Cell cell, u64 offset, u32 bytes, std::optional<u64> bits) {
    cell.address += offset;
    cell.bytes = bytes;
    if (bits) bits = *bits & low_mask(8 * bytes);
    found_.push_back({{Use::kData, cell, bits}, lane_});
  }

  void add_constant(u32 bank, u32 offset) {
    Cell cell{Kind::kConstant, join(offset, bank)};
    if (effects_.arithmetic.in == hooks::Number::kF64) cell = {Kind::kConstant, join(offset | 4, bank), sizeof(double)};
    found_.push_back({{Use::kData, cell}, lane_});
  }

  // The number of the result among the registers that the instruction writes.
  u32 word_of_result() const {
    u32 words = 0;
    for (const hooks::RegisterRange& range : std::views::reverse(effects_.writes)) {
      if (result_.address - range.first < range.count) return words + low_word(result_.address - range.first);
      words += range.count;
    }
    return 0;
  }

  // Those that follow the address.
  std::vector<Cell> data_registers() const {
    std::vector<Cell> cells;
    auto operand = std::ranges::find(operands(), OperandKind::kAddress, &sass::Operand::kind);
    for (; operand != operands().end(); ++operand) {
      if (const std::optional<Cell> cell = cell_named_by(*operand); cell && cell->kind != Kind::kPredicate)
        cells.push_back(*cell);
    }
    return cells;
  }

  void add_address(size_t access, u32 lane) {
    for (const sass::Operand& operand : operands()) {
      if (operand.kind != OperandKind::kAddress && operand.kind != OperandKind::kConstant) continue;
      if (access-- != 0) continue;
      add(Use::kAddress, {Kind::kRegister, operand.index}, lane);
      add(Use::kAddress, {Kind::kUniform, operand.uniform_index}, lane);
    }
  }

  void add_accesses() {
    if (effects_.memory.kind == MemoryKind::kMatrices) return add_matrix_rows();
    const Cell first = trace_.accessed(entry_, 0, lane_);
    const u32 offset = result_.is_memory() ? low_word(result_.address - first.address) : 4 * word_of_result();
    const hooks::AccessKind kind = effects_.accesses.front().kind;
    if (effects_.memory.kind == MemoryKind::kAsyncCopy) {
      if (bit(entry_.choice, lane_)) add_memory(trace_.accessed(entry_, 1, lane_), offset, result_.bytes, std::nullopt);
      return add_address(1, lane_);
    }
    if (kind != hooks::AccessKind::kStore) {
      add_memory(first, offset, std::min(first.bytes, 4U),
                 result_.kind == Kind::kPredicate ? std::nullopt : trace_.written(entry_, result_, lane_));
    }
    for (Cell cell : result_.is_memory() ? data_registers() : std::vector<Cell>()) {
      if (cell.address == sass::kZeroRegister) continue;
      const bool is_double = effects_.memory.number == hooks::Number::kF64;
      cell.address += is_double ? 0 : offset / 4;
      add(Use::kData, cell, lane_, is_double);
    }
    add_address(0, lane_);
  }

  // Lanes 8m to 8m + 7 name the rows of matrix m, and lane 4r + c holds word c of row r, or of column r.
  void add_matrix_rows() {
    const bool is_transposed = effects_.memory.is_transposed;
    if (result_.is_memory()) {
      const u32 half = low_word(result_.address - trace_.accessed(entry_, 0, lane_).address) / 2, row = lane_ % 8;
      for (const Cell& data : data_registers())
        add(Use::kData, {data.kind, data.address + lane_ / 8}, is_transposed ? 4 * half + row / 2 : 4 * row + half / 2);
      return add_address(0, lane_);
    }
    const u32 first_row = 8 * word_of_result();
    const u32 word = trace_.written(entry_, result_, lane_).value_or(0);
    for (u32 half = 0; half < 2; ++half) {
      const u32 naming_lane = first_row + (is_transposed ? lane_ % 4 * 2 + half : lane_ / 4);
      add_memory(trace_.accessed(entry_, 0, naming_lane % sm::kLanes),
                 is_transposed ? lane_ / 4 * 2 : lane_ % 4 * 4 + 2 * half, 2, word >> (16 * half));
      add_address(0, naming_lane % sm::kLanes);
    }
  }

  // After its two results come the value, the distance and the limits.
  void add_shuffle() {
    for (size_t index = 2; index < operands().size(); ++index) {
      const std::optional<Cell> cell = cell_named_by(operands()[index]);
      if (cell)
        add(index == 2 ? Use::kData : Use::kAddress, *cell, index == 2 ? trace_.shuffled_from(entry_, lane_) : lane_);
    }
  }

  void add_selection() {
    const sass::Operand& chosen = operands()[bit(entry_.choice, lane_) ? 1 : 2];
    if (const std::optional<Cell> cell = cell_named_by(chosen)) add(Use::kData, *cell, lane_);
    if (chosen.kind == OperandKind::kConstant) add_constant(chosen.bank, static_cast<u32>(chosen.value));
    if (const std::optional<Cell> cell = cell_named_by(operands()[3])) add(Use::kCondition, *cell, lane_);
  }

  // In D = A B + C, four lanes hold a row of A, and four a column of B. A lane's results lie in two columns.
  void add_fragments() {
    if (effects_.reads.size() < 2 || effects_.arithmetic.kind != hooks::Arithmetic::Kind::kProduct) return add_all();
    const auto add_quad = [&](const hooks::RegisterRange& range, u32 quad) {
      for (const Cell& cell : cells_in({&range, 1}, 0)) {
        for (u32 lane = 4 * quad; lane < 4 * quad + 4; ++lane) add(Use::kData, cell, lane);
      }
    };
    if (operands().size() > 3) add_accumulator({Kind::kRegister, operands()[3].index + word_of_result()});
    add_quad(effects_.reads[0], lane_ / 4);
    for (u32 column = 0; column < 2; ++column) {
      if (is_half(effects_.arithmetic.out) || column == word_of_result() % 2)
        add_quad(effects_.reads[1], lane_ % 4 * 2 + column);
    }
  }

  void add_all() {
    const bool joins_lanes = effects_.dataflow == Dataflow::kVotes || effects_.dataflow == Dataflow::kMatches ||
                             effects_.dataflow == Dataflow::kReduces;
    const std::optional<Cell> guard = cell_named_by(instruction_.guard);
    for (const unsigned lane : SetBits(joins_lanes ? entry_.lanes : 1U << lane_)) {
      for (const hooks::RegisterRange& range : effects_.reads) add_range(range, lane);
      for (const Cell& predicate : cells_in({}, effects_.predicates_read)) {
        if (predicate != guard) add(Use::kData, predicate, lane);
      }
    }
    for (const hooks::Effects::Constant& constant : effects_.constants) add_constant(constant.bank, constant.offset);
    for (const auto& [reader, cell, bits] : trace_.indirect(entry_, lane_)) {
      if (cell.kind != Kind::kTensor) {
        add_memory(cell, 0, std::min(cell.bytes, 4U), bits);
      } else if (!result_.is_memory()) {
        add_memory(cell, word_of_result() % cell.bytes, sizeof(u32), trace_.written(entry_, result_, lane_));
      } else if (result_.address - cell.address < cell.bytes) {
        add_memory(result_, 0, sizeof(u32), std::nullopt);
      }
    }
  }

  // Of a warpgroup's accumulators, each adds only to itself.
  void add_range(const hooks::RegisterRange& range, u32 lane) {
    const Kind kind = range.uniform ? Kind::kUniform : Kind::kRegister;
    const bool is_matrix = effects_.dataflow == Dataflow::kMatrix || effects_.memory.kind == MemoryKind::kTensorWork ||
                           effects_.memory.kind == MemoryKind::kTensorMemory;
    if (is_matrix && result_.kind == kind && result_.address - range.first < range.count)
      return add_accumulator({kind, result_.address});
    if (effects_.arithmetic.in == hooks::Number::kF64 && !is_matrix)
      return add(Use::kData, {kind, range.first & ~1U}, lane, true);
    for (const Cell& cell : cells_in({&range, 1}, 0))
      add(is_matrix && range.uniform ? Use::kAddress : Use::kData, cell, lane);
  }

  const WarpTrace& trace_;
  const WarpTrace::Entry& entry_;
  const hooks::Effects& effects_;
  const sass::Instruction& instruction_;
  u32 lane_;
  Cell result_;
  std::vector<Operand> found_;
};

}  // namespace

std::vector<Operand> operands_of(const WarpTrace& trace, const WarpTrace::Entry& entry, const sm::OpDetail& op,
                                 u32 lane, const Cell& result) {
  return Finder(trace, entry, op, lane, result).find();
}

}  // namespace wg::debug
