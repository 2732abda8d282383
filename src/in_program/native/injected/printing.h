// Overhears what a kernel prints. The driver writes that to standard output when the host waits for the kernel.
#pragma once

#include <string>

namespace wg::native {

// While it lives, standard output goes to a file of its own. Throws Stop.
class OverheardOutput {
 public:
  OverheardOutput();
  OverheardOutput(const OverheardOutput&) = delete;
  OverheardOutput& operator=(const OverheardOutput&) = delete;
  // Passes the text on to the real standard output.
  ~OverheardOutput();

  std::string text() const;

 private:
  int file_, saved_;
};

}  // namespace wg::native
