#include "instruments/debug/line.h"

#include "code/toolkit/disassembler.h"

namespace wg::debug {

Line::Line(const std::string& debugger, const std::string& spool) : connection_(wire::Connection::to(debugger)) {
  tell(wire::Hello{spool, getpid()});
}

const Stops& Line::stops_of(const RecordedLaunch& launch) {
  if (generation_of_stops_ != generation_) stops_.clear();
  generation_of_stops_ = generation_;
  const std::pair kernel(launch.facts.module, launch.facts.entry);
  if (const auto known = stops_.find(kernel); known != stops_.end()) return known->second;
  wire::Launch facts = launch.facts;
  facts.constants = *launch.banks[0];
  tell(wire::Arrival{std::move(facts)});
  wire::Request request = next_request();
  auto* const plan = std::get_if<wire::Plan>(&request);
  if (plan == nullptr) throw wire::Closed();
  return stops_.try_emplace(kernel, std::move(*plan), *launch.module->code).first->second;
}

void Line::heed(const wire::Nudge& nudge) {
  if (nudge.interrupts) {
    is_interrupted_ = true;
  } else {
    ++generation_;
  }
}

void Line::listen() {
  while (connection_.has_message()) {
    const auto request = connection_.receive<wire::Request>();
    if (const auto* nudge = std::get_if<wire::Nudge>(&request)) heed(*nudge);
  }
}

wire::Request Line::next_request() {
  while (true) {
    auto request = connection_.receive<wire::Request>();
    if (const auto* nudge = std::get_if<wire::Nudge>(&request)) {
      heed(*nudge);
    } else if (const auto* question = std::get_if<wire::AskModule>(&request)) {
      answer(describe_module(question->module));
    } else {
      return request;
    }
  }
}

wire::Answer<wire::Module> Line::describe_module(u64 id) const {
  const auto found = modules_.find(id);
  if (found == modules_.end()) return {"no kernel of that module has run"};
  const RecordedModule& module = *found->second;
  wire::Module told{module.cubin};
  for (const auto& [name, offset, size] : module.code->functions())
    told.functions.push_back({name, offset / toolkit::kInstructionBytes, size / toolkit::kInstructionBytes});
  for (const auto& [address, name, size] : module.variables) told.variables.push_back({name, address, size});
  return {"", std::move(told)};
}

}  // namespace wg::debug
