#include "code/debug_info/line_table.h"

#include <elfutils/libdw.h>

#include <bit>
#include <cstring>
#include <memory>
#include <ranges>
#include <unordered_map>

#include "code/binary/elf.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace wg::debug_info {
namespace {

constexpr std::string_view kSourceTable = ".debug_line", kPtxTable = ".nv_debug_line_sass", kText = ".text.";

// A cubin is not linked, so each sequence of its line table starts at address 0. In a copy, the n-th sequence is given
// the addresses from n << 32. That tells the functions apart, and keeps the rows in their order when libdw sorts them.
struct LinkedCopy {
  std::string bytes;
  std::vector<std::string> function_of_sequence;
};

void link_table(LinkedCopy& copy, Bytes cubin, const binary::Elf& elf, const binary::Section& table) {
  std::map<u64, binary::Relocation> in_order;
  for (const binary::Section& section : elf.sections()) {
    if (!binary::Elf::holds_relocations(section) || section.info != table.index) continue;
    for (const binary::Relocation& relocation : binary::Elf::relocations(section))
      in_order[relocation.offset] = relocation;
  }
  const std::vector<binary::Symbol> symbols = elf.symbols();
  for (const auto& [offset, relocation] : in_order) {
    if (relocation.symbol >= symbols.size() || offset > table.bytes.size() || table.bytes.size() - offset < sizeof(u64))
      throw_corrupt("cubin", "its line table has a relocation that is out of range");
    const binary::Symbol& symbol = symbols[relocation.symbol];
    const std::string_view section = elf.section(symbol.section).name;
    if (!section.starts_with(kText)) continue;
    const u8* field = &table.bytes[offset];
    const u64 addend = relocation.addend_in_place ? load<u64>(field) : static_cast<u64>(relocation.addend);
    copy.function_of_sequence.emplace_back(section.substr(kText.size()));
    const u64 address = copy.function_of_sequence.size() << 32 | low_word(symbol.value + addend);
    std::memcpy(&copy.bytes[static_cast<size_t>(field - cubin.data())], &address, sizeof address);
  }
}

// libdw reads only the section that has the standard name.
void swap_names(LinkedCopy& copy, const binary::Section& one, const binary::Section& other) {
  const auto header = load<Elf64_Ehdr>(as_bytes(copy.bytes).data());
  char* first = &copy.bytes[header.e_shoff + one.index * sizeof(Elf64_Shdr)];
  char* second = &copy.bytes[header.e_shoff + other.index * sizeof(Elf64_Shdr)];
  std::swap_ranges(first, first + sizeof(Elf64_Shdr::sh_name), second);
}

std::optional<LinkedCopy> linked_copy(Bytes cubin, LineTable::Language language) {
  try {
    const binary::Elf elf(cubin);
    const binary::Section* standard = elf.find(kSourceTable);
    const binary::Section* table = language == LineTable::Language::kPtx ? elf.find(kPtxTable) : standard;
    if (standard == nullptr || table == nullptr) return std::nullopt;
    LinkedCopy copy{std::string(as_text(cubin))};
    link_table(copy, cubin, elf, *table);
    if (table != standard) swap_names(copy, *standard, *table);
    return copy;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace

class LineTableReader {
 public:
  LineTableReader(LineTable& table, LinkedCopy& copy) : table_(table), copy_(copy) {}

  void read() {
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(copy_.bytes.data(), copy_.bytes.size()), elf_end);
    if (elf == nullptr) return;
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr),
                                                             dwarf_end);
    Dwarf_CU* unit = nullptr;
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    for (Dwarf_Off at = 0; dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &lines, &count) == 0;)
      read_unit(dwarf.get(), lines, count);
  }

 private:
  void read_unit(Dwarf* dwarf, Dwarf_Lines* lines, size_t count) {
    std::unordered_map<const Dwarf_Line*, u32> index_in_unit;
    u64 sequence = 0;
    u32 first_of_sequence = 0;
    for (u32 index = 0; index < count; ++index) {
      Dwarf_Line* line = dwarf_onesrcline(lines, index);
      index_in_unit[line] = index;
      Dwarf_Addr address = 0;
      int number = 0;
      bool ends_sequence = false;
      dwarf_lineaddr(line, &address);
      dwarf_lineno(line, &number);
      dwarf_lineendsequence(line, &ends_sequence);

      const auto row = static_cast<u32>(table_.rows_.size());
      if (address >> 32 != sequence) first_of_sequence = row;
      sequence = address >> 32;
      table_.rows_.push_back({number_of(dwarf_linesrc(line, nullptr, nullptr)), static_cast<u32>(number),
                              number_of(dwarf_linefunctionname(dwarf, line))});
      // ptxas counts the row of a call from the start of its sequence, and libdw takes it to be from the unit's.
      const auto call = index_in_unit.find(dwarf_linecontext(lines, line));
      if (call != index_in_unit.end() && first_of_sequence + call->second < row)
        table_.rows_.back().inlined_at = first_of_sequence + call->second;

      if (sequence == 0 || sequence > copy_.function_of_sequence.size()) continue;
      LineTable::RowsByOffset& rows = table_.functions_[copy_.function_of_sequence[sequence - 1]];
      // Of several rows at one address, the last is the innermost.
      if (ends_sequence) {
        rows.try_emplace(low_word(address));
      } else {
        rows[low_word(address)] = row;
      }
    }
  }

  u32 number_of(const char* name) {
    const auto [entry, is_new] = names_.try_emplace(name, static_cast<u32>(table_.names_.size()));
    if (is_new) table_.names_.push_back(name == nullptr ? "" : unescaped_path(name));
    return entry->second;
  }

  LineTable& table_;
  LinkedCopy& copy_;
  std::unordered_map<const char*, u32> names_;  // libdw keeps one string for each.
};

LineTable::LineTable(Bytes cubin, Language language) {
  if (std::optional<LinkedCopy> copy = linked_copy(cubin, language)) LineTableReader(*this, *copy).read();
}

InlineChain LineTable::at(std::string_view function, u64 offset) const {
  InlineChain chain = named_at(function, offset);
  for (SourceLine& line : chain) line.function.clear();
  return chain;
}

std::set<u64> LineTable::offsets_of_rows(std::string_view function) const {
  const auto rows = functions_.find(function);
  if (rows == functions_.end()) return {};
  const auto offsets = std::views::keys(rows->second);
  return {offsets.begin(), offsets.end()};
}

InlineChain LineTable::named_at(std::string_view function, u64 offset) const {
  const auto rows = functions_.find(function);
  if (rows == functions_.end()) return {};
  const auto after = rows->second.upper_bound(offset);
  if (after == rows->second.begin()) return {};
  InlineChain chain;
  for (std::optional<u32> row = std::prev(after)->second; row; row = rows_[*row].inlined_at) {
    const Row& own = rows_[*row];
    if (own.line != 0) chain.push_back({names_[own.file], own.line, names_[own.function]});
  }
  return chain;
}

const LineTable& LineTables::of(const std::string& name) {
  auto known = tables_.find(name);
  if (known == tables_.end()) known = tables_.emplace(name, LineTable(as_bytes(name.empty() ? "" : load_(name)))).first;
  return known->second;
}

// ptxas also takes the last backslash of a file's name for the end of its folder, so that one comes back as a slash.
std::string unescaped_path(std::string_view path) {
  constexpr size_t kEscapeLength = 4;
  std::string whole;
  int bytes_owed = 0;  // To the character that the last escape belongs to.
  while (!path.empty()) {
    const bool starts_escape = path.starts_with('\\') || (path.starts_with('/') && bytes_owed > 0);
    const std::string_view digits = starts_escape && path.size() >= kEscapeLength ? path.substr(1, 3) : "";
    const u64 byte = parse_unsigned(digits, 8).value_or(0);
    const bool is_escape = byte >= 0x80 && byte <= 0xff;
    const int leading_ones = is_escape ? std::countl_one(static_cast<u8>(byte)) : 0;
    bytes_owed = leading_ones == 1 ? bytes_owed - 1 : leading_ones - 1;
    whole += is_escape ? static_cast<char>(byte) : path.front();
    path.remove_prefix(is_escape ? kEscapeLength : 1);
  }
  return whole;
}

}  // namespace wg::debug_info
