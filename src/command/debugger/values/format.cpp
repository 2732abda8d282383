#include "command/debugger/values/format.h"

#include <cmath>

#include "support/text.h"

namespace wg::debugger {
namespace {

using Kind = Type::Kind;

constexpr u64 kMostBytes = 64 * kMiB;
constexpr u64 kLongestShownRun = 10;

// A value's bytes, and which of them are known.
struct Contents {
  Contents(const Value& value, const Reader& reader, u64 size)
      : bytes(size), is_known(size, value.address.has_value()) {
    if (value.address) bytes = reader.read(value.space, reader.evaluate(*value.address), size);
    for (const Value::Piece& piece : value.pieces) {
      try {
        const u64 bits = reader.evaluate(piece.term);
        for (u64 at = piece.offset; at < std::min(piece.offset + piece.bytes, size); ++at) {
          bytes[at] = static_cast<u8>(bits >> (8 * (at - piece.offset)));
          is_known[at] = true;
        }
      } catch (const Refusal&) {
        if (piece.term.op != Term::Op::kSettledRegister) throw;
      }
    }
  }

  std::optional<u64> bits(u64 offset, u64 size) const {
    u64 value = 0;
    for (u64 at = 0; at < size; ++at) {
      if (offset + at >= bytes.size() || !is_known[offset + at]) return std::nullopt;
      value |= u64{bytes[offset + at]} << (8 * at);
    }
    return value;
  }

  std::vector<u8> bytes;
  std::vector<bool> is_known;
};

std::string escaped(u8 letter, char quote) {
  if (letter == '\n') return "\\n";
  if (letter == '\t') return "\\t";
  if (letter == '\\' || letter == static_cast<u8>(quote)) return text("\\{}", static_cast<char>(letter));
  return letter < 0x20 || letter >= 0x7f ? text("\\{:03o}", letter) : std::string(1, static_cast<char>(letter));
}

std::string format_float(Element type, u64 bits) {
  const auto value = static_cast<double>(records::value_of(type, bits));
  const unsigned width = 8 * records::size_of(type);
  const unsigned fraction = type == Element::kF64 ? 52 : type == Element::kF32 ? 23 : type == Element::kF16 ? 10 : 7;
  if (std::isnan(value)) return text("{}nan({:#x})", bit(bits, width - 1) ? "-" : "", bits & low_mask(fraction));
  return text("{:.{}g}", value, type == Element::kF64 ? 17 : type == Element::kF32 ? 9 : 5);
}

class Writer {
 public:
  Writer(const Contents& contents, const Reader& reader, const Style& style)
      : contents_(contents), reader_(reader), style_(style) {}

  std::string write(const Type& declared, u64 offset) {
    const Type& type = declared.bare();
    if (type.is_scalar()) return scalar(type, contents_.bits(offset, type.bytes()));
    if (type.kind == Kind::kVoid) return "void";
    if (style_.is_brief) return "...";
    if (type.kind == Kind::kUnknown)
      return text("<{} bytes of unknown type; cast them, as in *(float*)&a@8>", type.size);
    return type.kind == Kind::kArray ? array(type, offset) : structure(type, offset);
  }

 private:
  std::string scalar(const Type& type, std::optional<u64> known) const {
    if (!known) return "<not live here>";
    const u64 bits = *known;
    if (style_.letter != 0) return format_number(type.element, bits, style_.letter);
    if (type.kind == Kind::kBool && bits <= 1) return bits != 0 ? "true" : "false";
    if (type.kind == Kind::kChar) return format_number(type.element, bits, 'c');
    if (type.kind == Kind::kReference) return text("@{:#x}", bits);
    if (type.kind == Kind::kPointer)
      return text("{:#x}{}", bits, type.target->bare().name == "char" ? string_at(type.space, bits) : "");
    for (const auto& [name, number] : type.enumerators) {
      if ((static_cast<u64>(number) & low_mask(low_word(8 * type.bytes()))) == bits) return name;
    }
    return format_number(type.element, bits);
  }

  std::string string_at(wire::Space space, u64 address) const {
    std::string letters;
    try {
      for (u64 at = 0; at < style_.most_elements; ++at) {
        const u8 letter = reader_.read(space, address + at, 1).at(0);
        if (letter == 0) return text(" \"{}\"", letters);
        letters += escaped(letter, '"');
      }
    } catch (const Refusal&) {
      if (letters.empty()) return "";
    }
    return text(" \"{}\"...", letters);
  }

  std::string array(const Type& type, u64 offset) {
    const u64 step = type.target->bytes();
    const auto is_like = [&](u64 one, u64 other) {
      const u64 first = offset + one * step, second = offset + other * step;
      return second + step <= contents_.bytes.size() && contents_.is_known[first] == contents_.is_known[second] &&
             std::memcmp(&contents_.bytes[first], &contents_.bytes[second], step) == 0;
    };
    std::vector<std::string> items;
    u64 index = 0;
    for (; index < type.size && step != 0 && shown_ < style_.most_elements &&
           offset + index * step < contents_.bytes.size();
         ++index) {
      u64 run = 1;
      while (index + run < type.size && is_like(index, index + run)) ++run;
      items.push_back(write(*type.target, offset + index * step));
      shown_ += type.target->is_scalar() ? 1 : 0;
      if (run <= kLongestShownRun) continue;
      items.back() += text(" <repeats {} times>", run);
      index += run - 1;
    }
    return text("{{{}{}}}", joined(items, ", "), index < type.size || type.size == 0 ? "..." : "");
  }

  std::string structure(const Type& type, u64 offset) {
    std::vector<std::string> items;
    for (const Type::Member& member : type.members) {
      std::string shown = write(*member.type, offset + member.offset);
      const std::optional<u64> word =
          member.bits != 0 ? contents_.bits(offset + member.offset, member.type->bytes()) : std::nullopt;
      if (word) {
        const Type& field_type = member.type->bare();
        const u64 bits = *word >> member.first_bit & low_mask(member.bits);
        const u64 extended =
            wire::is_signed(field_type.element) ? static_cast<u64>(sign_extend(bits, member.bits)) : bits;
        shown = scalar(field_type, extended & low_mask(low_word(8 * field_type.bytes())));
      }
      items.push_back(
          text("{} = {}", member.name.empty() ? text("<{}>", member.type->spelling()) : member.name, shown));
    }
    return items.empty() ? "{<No data fields>}" : text("{{{}}}", joined(items, ", "));
  }

  const Contents& contents_;
  const Reader& reader_;
  const Style& style_;
  u64 shown_ = 0;
};

}  // namespace

std::string format_number(Element type, u64 bits, char letter) {
  const unsigned width = 8 * records::size_of(type);
  switch (letter) {
    case 'x': return text("{:#x}", bits);
    case 'o': return text("{:#o}", bits);
    case 't': return text("{:b}", bits);
    case 'u': return text("{}", bits);
    case 'd': return text("{}", sign_extend(bits, width));
    case 'c':
      return text("{} '{}'", format_number(width == 8 ? type : Element::kI8, bits & 0xff),
                  escaped(static_cast<u8>(bits), '\''));
    case 'f':
      if (records::is_float(type) || width == 8) break;
      return format_float(width == 64 ? Element::kF64 : width == 32 ? Element::kF32 : Element::kF16, bits);
    default: break;
  }
  if (records::is_float(type)) return format_float(type, bits);
  return format_number(type, bits, wire::is_signed(type) ? 'd' : 'u');
}

Value snapshot(const Value& value, const Reader& reader) {
  const Contents contents(value, reader, std::min(value.type->bytes(), 64 * kKiB));
  if (std::ranges::count(contents.is_known, false) != 0) return Value::absent(value.type, value.absence);
  Value copy = Value::of_bytes(value.type, contents.bytes);
  copy.absence = "only the start of it was kept";
  return copy;
}

std::string format(const Value& value, const Reader& reader, const Style& style) {
  const Type& type = value.type->bare();
  if (!value.address && value.pieces.empty() && type.bytes() != 0) return "<not live here>";
  if (type.kind == Kind::kArray && type.size == 0 && value.address)
    return text("{:#x}", reader.evaluate(*value.address));
  const Contents contents(value, reader, style.is_brief && !type.is_scalar() ? 0 : std::min(type.bytes(), kMostBytes));
  const std::string words = Writer(contents, reader, style).write(type, 0);
  const bool shows_type =
      type.kind == Kind::kPointer && !style.is_brief && style.letter == 0 && words.starts_with("0x");
  return shows_type ? text("({}) {}", value.type->spelling(), words) : words;
}

}  // namespace wg::debugger
