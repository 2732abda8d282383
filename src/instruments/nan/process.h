// What all the operations of a process share.
#pragma once

#include <set>

#include "instruments/nan/ledger.h"
#include "instruments/nan/sites.h"

namespace wg::nan {

class Process {
 public:
  Process(const memory::AddressSpace& memory, records::Sink& sink);

  // These two are for a thread that has the driver's lock. What they return stays where it is.
  const Work& work_queued_here(std::string_view name);
  Sites& sites_of(const hooks::ModuleFacts& module);

  // For a result that `is_made_anew`.
  Mark make_mark(const Spot& spot, const Formula& formula, double result, Format format, const Input& worst);
  // For a kernel that another has launched.
  const Work& child_work(std::string_view name, const Work& parent);

  const memory::AddressSpace& memory;
  Ledger ledger;

 private:
  records::Sink& sink_;
  std::vector<double> garbage_;  // The floats and doubles that fresh memory holds, without their signs.
  std::atomic<u64> marks_ = 0;

  std::map<std::pair<std::string, records::RawStack>, Work> works_;
  std::map<u64, Sites> modules_;
  std::mutex children_mutex_;
  std::map<std::pair<std::string, const Work*>, Work> children_;
};

}  // namespace wg::nan
