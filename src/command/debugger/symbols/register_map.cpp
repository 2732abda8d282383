#include "command/debugger/symbols/register_map.h"

#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

using Op = Term::Op;

enum Class : u8 { kPredicate = 2, kHalfRegister = 4, kRegister = 5, kSpilled = 7 };

std::optional<Term> term_of(u32 home, bool is_settled, u32 bytes) {
  const u32 number = home & 0xff'ffff;
  const Op read = is_settled ? Op::kRegister : Op::kSettledRegister;
  if (home >> 24 == kRegister) return Term{read, Element::kU32, number};
  if (home >> 24 == kHalfRegister && number % 2 == 0) return Term{read, Element::kU32, number / 2};
  if (!is_settled) return std::nullopt;
  switch (home >> 24) {
    case kPredicate: return Term{Op::kPredicate, Element::kU32, number};
    case kHalfRegister: return combined(Op::kShiftRight, {read, Element::kU32, number / 2}, whole_number(16));
    case kSpilled:  // A base register, above an offset of 16 bits.
      return Term::load(bytes <= 2 ? Element::kU16 : Element::kU32, wire::Space::kLocal,
                        combined(Op::kAdd, {read, Element::kU32, number >> 16}, whole_number(number & 0xffff)));
    default: return std::nullopt;
  }
}

}  // namespace

RegisterMap::RegisterMap(const binary::Elf& cubin) {
  for (const binary::Section& section : cubin.sections()) {
    if (!section.name.starts_with(".nv_debug_info_reg_sass")) continue;
    const ByteReader reader(section.bytes, "cubin");
    u64 at = 0;
    const auto word = [&] { return reader.at<u32>(std::exchange(at, at + sizeof(u32))); };
    const auto name = [&] {
      const std::string_view letters = reader.string_at(at);
      at += letters.size() + 1;
      return std::string(letters);
    };
    try {
      while (at < reader.size()) {
        const std::string function = name();
        for (u32 count = word(); count > 0; --count) {
          const u32 part = word();
          std::vector<Entry>& entries = entries_[{function, name()}];
          entries.push_back({part, word(), word(), word()});
        }
      }
    } catch (const BadInput&) {  // The variables of the rest are then not live.
    }
  }
}

std::vector<Value::Piece> RegisterMap::pieces_of(u64 number, u64 bytes, std::string_view function, u64 offset) const {
  std::string name;
  for (; number != 0; number >>= 8) name.insert(name.begin(), static_cast<char>(number));
  const auto entries = entries_.find({std::string(function), name});
  std::vector<Value::Piece> pieces;
  for (u64 start = 0; entries != entries_.end() && start < std::min<u64>(bytes, 64); start += sizeof(u32)) {
    const u32 size = low_word(std::min(bytes - start, sizeof(u32)));
    std::optional<Term> best;
    for (const Entry& entry : entries->second) {
      if (entry.word != start / sizeof(u32) || offset < entry.first || offset > entry.last) continue;
      std::optional<Term> term = term_of(entry.home, offset > entry.first, size);
      if (term && (!best || offset > entry.first)) best = std::move(term);
    }
    if (best) pieces.push_back({start, size, std::move(*best)});
  }
  return pieces;
}

}  // namespace wg::debugger
