// What a process leaves behind, and the file that carries it to the `warpglass` command.
//
// Each process appends to a file of its own, one JSON line at a time, so a crash loses nothing already written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "records/bookmark.h"
#include "records/host_stack.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::records {

struct Timeout;

// What a record means for a verdict is decided in analysis/run_outcome.cpp.
struct Record {
  enum class Kind : u8 {
    kNotice,   // Explains an error code that the program received. The program goes on.
    kStop,     // The simulation of this process could not go on.
    kStandIn,  // Says which routines stand-ins ran. The command adds it, for all processes.
    kFault,    // A kernel or a copy failed as it ran.
    kRefusal,  // A call refused to launch, copy or fill.
    kNoGpu,    // The process could not use the GPU, or not for a kernel that it launched.
    kNoImage,  // It asked about code that the GPU cannot load. It may have other code to fall back on.
    kEscape,   // It started a process that cannot be followed.
    kLaunch,   // It launched its first kernel or stand-in, or its first since kNoImage. This one has no words.
  };

  // A call or an access that has a part in it, perhaps another process's.
  struct Place {
    std::string what;
    std::vector<HostFrame> stack;

    bool operator==(const Place&) const = default;
  };

  Kind kind = Kind::kNotice;
  Diagnostic diagnostic;
  std::string command;                     // The process that wrote it,
  u64 process = 0;                         // and its id.
  std::string call, error;                 // The entry point that it was in, and the name of the code that it got.
  std::vector<HostFrame> stack;            // Only for a stop and a refusal.
  bool is_quiet = false;                   // It counts in verdicts, and the code says all that there is to say.
  std::shared_ptr<const Timeout> timeout;  // Only in the stop that the command adds when the time is up.
  std::vector<Place> places;

  bool operator==(const Record&) const = default;
};

// From the name that a kind has in the spool and in an Alarm. Any other name is a notice.
Record::Kind kind_named(std::string_view name);

// A record that cannot be written must not vanish, though the disk be full and its process's status ignored. Such
// a process sends it as an Alarm. If that fails too, it breaks the seal that a spool starts with: to remove a file
// takes neither room nor a descriptor.
// Throws Stop.
void create_spool(const Path& folder);
bool is_sealed(const Path& folder);

// The start of a process's command line, from its folder in /proc.
std::string command_of(const Path& process);
std::string this_command();

// Adds a record to this process's spool file. With no spool folder, it goes to standard error instead.
void append(Record record);
void append(Record::Kind kind, const Diagnostic& diagnostic);
// For each kernel or stand-in that goes to a stream.
void note_launch();
// For a process that will never reach its own exit.
void flush_standard_output();
// Records the stop and ends the process, without running its exit handlers: they might call CUDA again.
[[noreturn]] void stop_process(const Diagnostic& diagnostic, std::string_view call = {});

// Everything that the processes of a run wrote, oldest first. A file that cannot be read gives a stop.
std::vector<Record> read_spool(const Path& folder);
// The same for those after the bookmark, which moves past them.
std::vector<Record> read_spool(const Path& folder, Bookmark& bookmark);

}  // namespace wg::records
