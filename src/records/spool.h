// What a process leaves behind, and the file that carries it to the `warpglass` command.
//
// Each process appends to a file of its own, one JSON line at a time, so a crash loses nothing already written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::records {

struct Timeout;

struct Record {
  enum class Kind : u8 {
    kNotice,   // Explains an error code that the program received. The program goes on.
    kStop,     // The simulation of this process could not go on.
    kStandIn,  // Says which routines stand-ins ran. The command adds it, for all processes.
  };

  Kind kind = Kind::kNotice;
  Diagnostic diagnostic;
  std::string command;                     // The process that wrote it.
  std::shared_ptr<const Timeout> timeout;  // Only in the stop that the command adds when the time is up.

  bool operator==(const Record&) const = default;
};

// A record that cannot be written must not vanish, though the disk be full and its process's status ignored. So a
// spool starts with a seal, which such a process breaks: to remove a file takes neither room nor a descriptor.
// Throws Stop.
void create_spool(const Path& folder);
bool is_sealed(const Path& folder);

// The start of this process's command line.
std::string this_command();

// Adds a record to this process's spool file. With no spool folder, it goes to standard error instead.
void append(Record::Kind kind, const Diagnostic& diagnostic);
// For a process that will never reach its own exit.
void flush_standard_output();
// Records the stop and ends the process, without running its exit handlers: they might call CUDA again.
[[noreturn]] void stop_process(const Diagnostic& diagnostic);

// Everything that the processes of a run wrote, oldest first.
std::vector<Record> read_spool(const Path& folder);

}  // namespace wg::records
