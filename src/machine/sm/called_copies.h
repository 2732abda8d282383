// sm_120 and sm_121 cannot copy from global memory to another block, so ptxas calls a function of the driver for that.
// Such a call is decoded as the copy that it asks for, and instruments see it as any other.
#pragma once

#include <map>

#include "machine/sm/decoder.h"

namespace wg::sm {

class CalledCopies {
 public:
  explicit CalledCopies(std::string_view cubin) : cubin_(cubin) {}

  // For the last of `details`. Empty unless that is such a call.
  std::optional<Op> decode(std::deque<OpDetail>& details, const Position& position);

 private:
  std::string_view cubin_;
  std::optional<std::map<u64, std::string_view>> names_;  // By where the bank of addresses holds each.
};

}  // namespace wg::sm
