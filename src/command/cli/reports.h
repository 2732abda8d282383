// Where the reports go of a command that runs no program, and so has standard output to itself.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace wg::cli {

class Reports {
 public:
  using Render = std::function<std::string()>;

  // A file that the user may have asked for. The name "-" is standard output, in place of the text.
  // Throws BadInput at once if it could not be written.
  void add(const std::optional<std::string>& path, Render render);
  void write(const Render& text) const;

 private:
  std::vector<std::pair<std::string, Render>> files_;
};

}  // namespace wg::cli
