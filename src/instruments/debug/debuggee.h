// What all the watchers of one debugged process share.
#pragma once

#include <mutex>

#include "instruments/debug/hunt.h"
#include "instruments/debug/line.h"
#include "records/sink.h"

namespace wg::debug {

struct Debuggee {
  Debuggee(const memory::AddressSpace& memory, u64 history_bytes, const std::string& debugger, const records::Sink& to);

  // Returns once the debugger has given an order that leads on, which is then `hunt`.
  void halt(const Scene& present, wire::Halt why);
  // With no launch to show.
  void halt_for_findings();
  bool has_new_findings() { return std::exchange(findings_told, sink.findings()) != sink.findings(); }

  // Guards all. It is held through each turn, so at a halt no other kernel runs, and the host waits in its next call.
  std::mutex mutex;
  History history;
  Line line;
  Hunt hunt;
  u64 hunts = 0, launches = 0;
  const records::Sink& sink;
  bool is_checked = false;
  u64 findings_told = 0;
};

// A process whose debugger has gone has nobody to run for.
[[noreturn]] void end_without_debugger();

}  // namespace wg::debug
