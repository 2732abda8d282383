// Reads declarations off C++ source. It is no parser: whoever asks holds the answer to the sizes in the binary.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::debugger {

struct Declared {
  std::string name, type;
  std::string scope;
};

// Where a name is used: "ns::scale", and that function's template arguments.
struct Viewpoint {
  std::string scope;
  std::vector<std::string> arguments;
};

class SourceText {
 public:
  explicit SourceText(const std::vector<std::string>& lines);

  // Of the function with this name whose declaration is nearest above a line.
  std::vector<Declared> parameters_near(u32 line, std::string_view function) const;
  // Those in device memory, with types such as "float[16][17]". A length that is not known is left empty.
  std::vector<Declared> variables_named(std::string_view name, const Viewpoint& from) const;
  std::set<std::string> dynamic_shared_names() const;

  // Another type's name, or the data members of a plain structure with no base.
  struct Definition {
    std::string scope, alias;
    std::vector<Declared> members;
  };
  // None unless just one is nearest.
  std::optional<Definition> type_named(std::string_view name, const Viewpoint& from) const;

 private:
  struct Token {
    std::string words;
    u32 line = 0;
    std::string scope;
  };

  std::string_view at(size_t index) const {
    return index < tokens_.size() ? std::string_view(tokens_[index].words) : "";
  }
  Declared declared_by(size_t first, size_t end) const;
  void note_scopes();
  std::optional<std::string> argument_for(std::string_view name, const Viewpoint& from) const;
  void add_members(size_t first, size_t end, std::vector<Declared>& members) const;
  std::vector<Declared> members_from(size_t index) const;
  std::optional<u64> constant(std::string_view token, const Viewpoint& from) const;
  std::string lengths_from(size_t index, const Viewpoint& from) const;

  std::vector<Token> tokens_;
  std::map<std::string, std::vector<std::string>> template_parameters_;  // By scope.
};

}  // namespace wg::debugger
