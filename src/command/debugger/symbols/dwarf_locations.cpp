// Turns a variable's location into terms.
#include <dwarf.h>

#include "command/debugger/symbols/dwarf.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using wire::Space;
using Op = Term::Op;

// As the PTX writer's guide to interoperability numbers them.
enum AddressClass : u8 { kConstant = 4, kGlobal = 5, kLocal = 6, kParameter = 7, kShared = 8 };

constexpr u64 kUserBank = u64{3} << 32;

// DWARF's stack machine, on terms.
class Locator {
 public:
  using InRegister = std::function<std::vector<Value::Piece>(u64 number, u64 bytes)>;

  Locator(const Type* type, u64 address_class, std::optional<u64> global_address, InRegister in_register)
      : whole_{.type = type},
        class_(address_class),
        global_address_(global_address),
        in_register_(std::move(in_register)) {}

  Value run(std::span<const Dwarf_Op> ops) {
    for (const Dwarf_Op& op : ops) step(op);
    if (has_pieces_) return whole_;
    if (!register_ && !is_value_ && !stack_.empty()) return Value::in_memory(whole_.type, space(), address());
    add_piece(whole_.type->bytes());
    return whole_;
  }

 private:
  Term pop() {
    if (stack_.empty()) throw Refusal("its location is malformed");
    Term top = std::move(stack_.back());
    stack_.pop_back();
    return top;
  }

  Space space() const {
    if (class_ == kLocal || uses_frame_) return Space::kLocal;
    return class_ == kShared                             ? Space::kShared
           : class_ == kConstant || class_ == kParameter ? Space::kConstant
                                                         : Space::kGeneric;
  }
  Term address() { return combined(Op::kAdd, pop(), whole_number(class_ == kConstant ? kUserBank : 0)); }

  void step(const Dwarf_Op& op) {
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return stack_.push_back(whole_number(op.atom - DW_OP_lit0));
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return stack_.push_back(whole_number(op.number));
    switch (op.atom) {
      case DW_OP_nop: break;
      case DW_OP_addr:
        if (class_ == kGlobal && !global_address_) throw Refusal("the program has not loaded it");
        stack_.push_back(whole_number(class_ == kGlobal ? global_address_.value_or(0) : op.number));
        break;
      case DW_OP_regx: register_ = op.number; break;
      case DW_OP_bregx: {
        const Type pointer{.element = Element::kU64};
        const Value base{.type = &pointer, .pieces = in_register_(op.number, sizeof(u64))};
        const Term value = base.pieces.size() == 1 ? base.pieces[0].term : base.term();
        stack_.push_back(combined(Op::kAdd, value, whole_number(op.number2)));
        break;
      }
      case DW_OP_fbreg:
        uses_frame_ = true;
        stack_.push_back(combined(Op::kAdd, {Op::kFrameBase, Element::kU64}, whole_number(op.number)));
        break;
      case DW_OP_plus_uconst: stack_.push_back(combined(Op::kAdd, pop(), whole_number(op.number))); break;
      case DW_OP_plus: return combine(Op::kAdd);
      case DW_OP_minus: return combine(Op::kSubtract);
      case DW_OP_mul: return combine(Op::kMultiply);
      case DW_OP_and: return combine(Op::kBitAnd);
      case DW_OP_deref:
        stack_.push_back(Term::load(Element::kU64, space(), address()));
        class_ = 0;
        uses_frame_ = false;
        break;
      case DW_OP_stack_value: is_value_ = true; break;
      case DW_OP_piece: has_pieces_ = true; return add_piece(op.number);
      default: throw Refusal(text("its location uses DWARF's operation {:#x}, which is not modelled", op.atom));
    }
  }

  void combine(Op op) {
    Term right = pop();
    stack_.push_back(combined(op, pop(), std::move(right)));
  }

  void add_piece(u64 bytes) {
    std::vector<Value::Piece> pieces;
    if (register_) {
      pieces = in_register_(*register_, bytes);
    } else if (!stack_.empty() && is_value_) {
      pieces = {{0, low_word(std::min(bytes, sizeof(u64))), pop()}};
    } else if (!stack_.empty()) {
      const Term start = address();
      for (u64 at = 0; at < std::min(bytes, kKiB); ++at)
        pieces.push_back({at, 1, Term::load(Element::kU8, space(), combined(Op::kAdd, start, whole_number(at)))});
    }
    for (Value::Piece& piece : pieces) {
      piece.offset += offset_;
      whole_.pieces.push_back(std::move(piece));
    }
    offset_ += bytes;
    register_.reset();
    is_value_ = false;
  }

  Value whole_;
  u64 class_;
  std::optional<u64> global_address_;
  InRegister in_register_;

  std::vector<Term> stack_;
  std::optional<u64> register_;
  bool is_value_ = false, uses_frame_ = false, has_pieces_ = false;
  u64 offset_ = 0;
};

}  // namespace

Value DwarfInfo::value_of(const Scope::Variable& variable, std::string_view section, u64 address,
                          const AddressOf& address_of) {
  Dwarf_Die die = variable.die;
  const Type* type = type_of(die);
  const std::string absence = text("{} is not live here", variable.name);
  Dwarf_Attribute attribute;
  if (dwarf_attr_integrate(&die, DW_AT_const_value, &attribute) != nullptr) {
    Dwarf_Block block;
    if (dwarf_formblock(&attribute, &block) == 0) return Value::of_bytes(type, {block.data, block.length});
    if (type->is_scalar()) return Value::computed(type, whole_number(number_in(die, DW_AT_const_value).value_or(0)));
  }
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_getlocation_addr(dwarf_attr_integrate(&die, DW_AT_location, &attribute), address, &ops, &count, 1) != 1)
    return Value::absent(type, absence);

  std::string symbol = text_in(die, DW_AT_MIPS_linkage_name) + text_in(die, DW_AT_linkage_name);
  if (symbol.empty()) symbol = text_in(die, DW_AT_name);
  const auto in_register = [&](u64 number, u64 bytes) {
    return registers_ ? registers_->pieces_of(number, bytes, section, low_word(address)) : std::vector<Value::Piece>();
  };
  try {
    Value value = Locator(type, number_in(die, DW_AT_address_class).value_or(0), address_of(symbol), in_register)
                      .run({ops, count});
    value.absence = absence;
    return value;
  } catch (const Refusal& refusal) {
    return Value::absent(type, text("{} cannot be shown: {}", variable.name, refusal.what()));
  }
}

}  // namespace wg::debugger
