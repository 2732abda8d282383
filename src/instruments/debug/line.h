// A process's line to the debugger, and the plans that it has been given.
#pragma once

#include "instruments/debug/stops.h"
#include "wire/connection.h"

namespace wg::debug {

// Whatever uses the connection throws wire::Closed once the debugger has gone.
class Line {
 public:
  Line(const std::string& debugger, const std::string& spool);

  void add(u64 id, std::shared_ptr<const RecordedModule> module) { modules_[id] = std::move(module); }
  // It asks the debugger if it has none for that kernel. The result lasts until this line is next used.
  const Stops& stops_of(const RecordedLaunch& launch);
  // Counts the times that all plans were withdrawn.
  u64 generation() const { return generation_; }

  // Takes the nudges that have come.
  void listen();
  bool is_interrupted() const { return is_interrupted_; }
  bool take_interrupt() { return std::exchange(is_interrupted_, false); }

  void tell(wire::Event event) { connection_.send(event); }
  // The next that needs a launch to answer it, or is an order.
  wire::Request next_request();
  template <class Content>
  void answer(const wire::Answer<Content>& answer) {
    connection_.send(answer);
  }

 private:
  void heed(const wire::Nudge& nudge);
  wire::Answer<wire::Module> describe_module(u64 id) const;

  wire::Connection connection_;
  std::map<u64, std::shared_ptr<const RecordedModule>> modules_;
  std::map<std::pair<u64, u32>, Stops> stops_;  // By module and entry.
  u64 generation_ = 0, generation_of_stops_ = 0;
  bool is_interrupted_ = false;
};

}  // namespace wg::debug
