// Reads declarations off C++ source. It is no parser: whoever asks holds the answer to the sizes in the binary.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::debugger {

struct Declared {
  std::string name, type;
};

class SourceText {
 public:
  explicit SourceText(const std::vector<std::string>& lines);

  // Of the function with this name whose declaration is nearest above a line.
  std::vector<Declared> parameters_near(u32 line, std::string_view function) const;
  // Of each variable in device memory that has this name, as "float[16][17]". A length that is not known is left empty.
  std::vector<std::string> types_of_variable(std::string_view name) const;
  // Of a plain structure, with no base. Its functions are passed over.
  std::vector<Declared> members_of(std::string_view structure) const;
  std::vector<std::string> dynamic_shared_names() const;

 private:
  struct Token {
    std::string words;
    u32 line = 0;
  };

  std::string_view at(size_t index) const {
    return index < tokens_.size() ? std::string_view(tokens_[index].words) : "";
  }
  Declared declared_by(size_t first, size_t end) const;
  void add_members(size_t first, size_t end, std::vector<Declared>& members) const;
  std::optional<u64> constant(std::string_view token) const;
  std::string lengths_from(size_t index) const;

  std::vector<Token> tokens_;
};

}  // namespace wg::debugger
