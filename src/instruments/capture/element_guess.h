// Guesses what a store writes from the instruction that made the value.
#pragma once

#include "instruments/capture/buffer_uses.h"

namespace wg::capture {

class ElementGuess {
 public:
  ElementGuess() { registers_.fill(records::Element::kUnknown); }

  // Takes each instruction once, in the order in which they first run.
  BufferUses::Hint learn(const sass::Instruction& instruction, const hooks::Effects& effects);

 private:
  records::Element result_of(const sass::Instruction& instruction, const hooks::Effects& effects) const;

  std::array<records::Element, 256> registers_{};
};

}  // namespace wg::capture
