// Makes types of what the user's files declare.
#pragma once

#include "command/debugger/symbols/source_text.h"
#include "command/debugger/values/type.h"

namespace wg::debugger {

class SourceTypes {
 public:
  SourceTypes(const std::vector<SourceText>& sources, Types& types) : sources_(sources), types_(types) {}

  // The first spelling that has this size. Failing that, it is words.
  const Type* of_parameter(const std::vector<std::string>& spellings, const Viewpoint& from, u64 bytes) const;
  // An array whose lengths cannot be worked out is taken as flat. If declarations disagree, its type is unknown.
  const Type* of_variable(const std::string& name, const Viewpoint& from, u64 bytes) const;

 private:
  const Type* parse(const std::string& spelling, const Viewpoint& from, unsigned depth = 0) const;
  const Type* named(const std::string& name, const Viewpoint& from, unsigned depth) const;
  const Type* sized(const std::string& spelling, const Viewpoint& from, u64 bytes) const;

  const std::vector<SourceText>& sources_;
  Types& types_;
};

}  // namespace wg::debugger
