// Which instruments the command wants in each process, and how they are set. It travels in one variable.
#pragma once

#include "records/selection.h"
#include "support/files.h"

namespace wg::records {

// What one run of a program is for, where a command runs it several times or on a real card.
enum class Pass : u8 {
  kOutputs,   // What each launch reads and writes, and what reaches the host.
  kSchedule,  // The same in another order of execution.
  kLocate,    // Which thread writes one element.
  kFollow,    // The arithmetic of that thread's block.
  kTimes,     // On a card: how long kernels and copies take.
  kTimeline,  // And the host's calls.
};

// The element that kLocate and kFollow are about.
struct Focus {
  u64 launch = 0, address = 0;
  u64 block = 0;  // Only for kFollow.
};

struct InstrumentSettings {
  bool has(std::string_view instrument) const;
  // Only the first pass keeps its buffers.
  std::optional<Path> store_of_pass() const;

  // The instruments' names with commas between, which the hooks in python/site read too. Then a colon, and the rest.
  std::string encode() const;
  static InstrumentSettings decode(std::string_view value);

  std::vector<std::string> instruments;
  bool cold = false;
  bool samples = false;       // Profiled launches need give no results.
  bool only_metrics = false;  // Of every profiled launch, however many there are.
  Selection selection;
  Pass pass = Pass::kOutputs;
  Focus focus;
  std::string store;  // The folder that keeps the buffers of both compared programs, so that equal ones take room once.
  u32 sm = 0;         // The architecture whose code counts, of a module that is never loaded.
  std::string debugger;   // The name of its socket.
  u64 history_bytes = 0;  // How much a debugged process keeps of its past.

  void fields(auto& visit) {
    visit(cold, samples, only_metrics, selection, pass, focus, store, sm, debugger, history_bytes);
  }
};

}  // namespace wg::records
