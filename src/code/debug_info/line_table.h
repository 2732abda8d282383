// From a cubin's instructions to the lines that they came from, through libdw.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "code/debug_info/source_line.h"
#include "support/bytes.h"

namespace wg::debug_info {

class LineTable {
 public:
  // The lines of PTX are those of a section of the cubin, whose name stands for the file's.
  enum class Language : u8 { kSource, kPtx };

  // Empty if the cubin has no line information, or none that can be read: a finding is worth reporting without it.
  explicit LineTable(Bytes cubin, Language language = Language::kSource);

  bool is_empty() const { return functions_.empty(); }
  // `function` names a `.text` section, and `offset` is in that. Empty if the instruction has no line.
  InlineChain at(std::string_view function, u64 offset) const;
  // The same, with the symbol of each function that is inlined.
  InlineChain named_at(std::string_view function, u64 offset) const;
  // Between two of these, the chain stays the same.
  std::set<u64> offsets_of_rows(std::string_view function) const;

 private:
  friend class LineTableReader;

  struct Row {
    u32 file = 0, line = 0;
    u32 function = 0;               // Of one that is inlined.
    std::optional<u32> inlined_at;  // An earlier row.
  };
  // By offset, the row that holds from there on. None where a sequence ends.
  using RowsByOffset = std::map<u64, std::optional<u32>>;

  std::vector<std::string> names_;  // Of files and functions.
  std::vector<Row> rows_;
  std::map<std::string, RowsByOffset, std::less<>> functions_;
};

// The tables of several cubins, each read once.
class LineTables {
 public:
  using Loader = std::function<std::string(const std::string& name)>;

  explicit LineTables(Loader load) : load_(std::move(load)) {}

  const LineTable& of(const std::string& name);

 private:
  Loader load_;
  std::map<std::string, LineTable> tables_;
};

// nvcc and LLVM write each byte of a path that is not ASCII as an octal escape, and ptxas keeps it so.
std::string unescaped_path(std::string_view path);

}  // namespace wg::debug_info
