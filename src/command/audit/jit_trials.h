// Tries PTX with ptxas, which stands in for a GPU's JIT, within a limit of time.
#pragma once

#include <optional>
#include <string>

#include "code/binary/image.h"
#include "support/files.h"

namespace wg::audit {

// Both are empty if it compiles.
struct JitTrial {
  std::string refusal;      // What ptxas said.
  std::string why_untried;  // As the end of a sentence: "for want of time".
};

class JitTrials {
 public:
  static constexpr double kUsualSeconds = 60;

  explicit JitTrials(double seconds);

  // Judgements are kept on disk, and those take none of the time.
  JitTrial attempt(std::string_view ptx, binary::Target target, bool is_relocatable);

 private:
  JitTrial compile(std::string_view ptx, binary::Target target, bool is_relocatable);

  std::optional<Path> ptxas_;
  double seconds_left_;
};

}  // namespace wg::audit
