// How a run of a program went. Every command's verdict and exit status derive from this.
#pragma once

#include <set>

#include "records/spool.h"

namespace wg::analysis {

// A way in which a run went wrong, or was not wholly seen. docs/verdicts.md has the table.
struct Flaw {
  enum class Kind : u8 {
    kStop,      // A simulation could not go on, records were lost, or the time was up.
    kCutShort,  // A signal ended the program, or a process ended in the midst of a kernel.
    kFault,
    kRefusal,
    kNoGpu,
    kNoLaunch,
    kEscape,
    kOrphan,
  };

  Kind kind = Kind::kStop;
  Diagnostic diagnostic;
  std::string command;  // Of the process concerned, if it is one.

  std::string_view kind_name() const;
};

using FlawKinds = std::set<Flaw::Kind>;

// From the values of --allow. Throws BadInput.
FlawKinds parse_allowed(const std::vector<std::string>& lists);

// What the command saw from outside.
struct Ending {
  int status = 0;            // As a shell reports it: 128 and the signal, if one ended it.
  int signal = 0;            // The signal that ended it, if any.
  bool interrupted = false;  // The user asked it to stop.
  bool timed_out = false;
  std::vector<std::string> orphans;  // The commands that outlived it, and might yet use the GPU.
};

struct RunOutcome {
  std::vector<std::string> command;
  std::vector<records::Record> records;  // Those that have words.
  std::vector<Flaw> flaws;               // Each once, and none of a kind that the user allows.
  // That of `run`, and of any command that only describes a run: the program's own, unless the time was up, a
  // simulation stopped, or the program succeeded and not all of its processes were seen.
  int exit_status = 0;
  records::Bookmark taken;  // What lies before it has been handed to the program, and is no part of this.

  bool has(Flaw::Kind kind) const;
  // Whether the program succeeded, and its run had no flaw. No other run earns a pass.
  bool is_sound() const { return exit_status == 0 && flaws.empty(); }
  // Why it is not sound, to follow "because".
  std::string why_unsound() const;
};

// `records` are all that the processes wrote, and the spool is theirs.
RunOutcome outcome_of(std::vector<std::string> command, const Ending& ending, std::vector<records::Record> records,
                      const Path& spool, const FlawKinds& allowed);
// Of some records of a run that goes on. That nothing was launched is no flaw of a part.
RunOutcome outcome_of_part(std::vector<records::Record> records, const FlawKinds& allowed);

}  // namespace wg::analysis
