#include "records/stand_ins.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "records/settings.h"
#include "support/text.h"

namespace wg::records {
namespace {

// The processes of a run share it, and each line is one write.
constexpr const char* kFile = "stand-ins";

}  // namespace

void note_stand_in(std::string_view name) {
  static auto* const noted = new std::set<std::string, std::less<>>;
  if (noted->contains(name)) return;
  noted->emplace(name);
  const std::optional<std::string> folder = environment(kSpoolVariable);
  const int descriptor =
      folder ? open((Path(*folder) / kFile).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
  const bool is_kept = descriptor >= 0 && write_all(descriptor, text("{}\n", name));
  if (descriptor >= 0) close(descriptor);
  if (!is_kept && noted->size() == 1)
    std::ignore = write_all(STDERR_FILENO, text("warpglass: {}\n", stand_in_label({std::string(name)}).what));
}

std::vector<std::string> read_stand_ins(const Path& spool) {
  const std::string content = read_file(spool / kFile).value_or("");
  std::set<std::string> names;
  for (const std::string_view line : split(content, '\n')) names.insert(printable(line));
  return {names.begin(), names.end()};
}

Diagnostic stand_in_label(const std::vector<std::string>& names) {
  const std::string others = names.size() == 1   ? ""
                             : names.size() == 2 ? text(" and {}", names[1])
                                                 : text(" and {} more", names.size() - 1);
  return {text("a stand-in ran {}{}; its results and times are not the card's", names.front(), others),
          text("NVIDIA's closed libraries are never simulated, so the host computed {}, and a roofline gave the times",
               joined(names, ", ")),
          "compare these results with a tolerance, and time these calls on a real GPU"};
}

}  // namespace wg::records
