#include "instruments/debug/debuggee.h"

#include "instruments/debug/visit.h"
#include "records/settings.h"
#include "records/spool.h"

namespace wg::debug {

Debuggee::Debuggee(const memory::AddressSpace& memory, u64 history_bytes, const std::string& debugger,
                   const records::Sink& to)
    : history(memory, history_bytes), line(debugger, environment(records::kSpoolVariable).value_or("")), sink(to) {}

void Debuggee::halt(const Scene& present, wire::Halt why) {
  records::flush_standard_output();
  hunt = Visit(history, line, present, std::move(why)).hold();
  ++hunts;
}

void Debuggee::halt_for_findings() {
  line.tell(wire::Halt{.reason = wire::Halt::Reason::kFinding});
  line.next_request();
}

void end_without_debugger() {
  records::stop_process({"this process has lost its debugger", "warpglass debug has ended, or is another user's",
                         "start the program under warpglass debug again"});
}

}  // namespace wg::debug
