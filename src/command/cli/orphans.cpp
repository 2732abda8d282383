#include "command/cli/orphans.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "code/binary/elf.h"
#include "command/cli/process_tree.h"
#include "records/spool.h"

namespace wg::cli {
namespace {

// Every process of a run has these, and they act only when they are called.
bool is_passive(const Path& file) {
  constexpr auto kStarts = std::to_array<std::string_view>({"ld-", "libc.so", "libm.so", "libwarpglass-audit"});
  return std::ranges::any_of(kStarts, [&](auto start) { return file.filename().string().starts_with(start); });
}

bool could_lead_to_gpu(const Path& file) {
  constexpr auto kSigns = std::to_array<std::string_view>({"exec", "spawn", "system", "popen", "dlopen", "cuda"});
  try {
    const MappedFile mapped(file.c_str());
    const binary::Elf elf(mapped.bytes());
    const binary::Section* names = elf.find(".dynstr");
    if (names == nullptr || names->size <= 1) return true;  // A static executable does not say what it calls.
    return std::ranges::any_of(kSigns,
                               [&](auto sign) { return as_text(names->bytes).find(sign) != std::string_view::npos; });
  } catch (const BadInput&) {
    return true;
  }
}

// A line of the maps is "RANGE r-xp OFFSET DEVICE INODE PATH". A process that has ended has none.
bool might_use_gpu(const Path& process) {
  const std::optional<std::string> maps = read_file(process / "maps");
  if (!maps) return access(process.c_str(), F_OK) == 0 && !records::command_of(process).empty();
  return std::ranges::any_of(split(*maps, '\n'), [](std::string_view line) {
    const size_t path = line.find('/');
    if (path == std::string_view::npos || line.find("xp ") > path) return false;
    return !is_passive(line.substr(path)) && could_lead_to_gpu(line.substr(path));
  });
}

}  // namespace

std::vector<std::string> orphans_under(pid_t ancestor) {
  std::vector<std::string> commands;
  for (const pid_t child : children_of(ancestor)) {
    const Path process = text("/proc/{}", child);
    if (might_use_gpu(process)) {
      commands.push_back(records::command_of(process));
    } else {
      std::ranges::move(orphans_under(child), std::back_inserter(commands));
    }
  }
  return commands;
}

}  // namespace wg::cli
