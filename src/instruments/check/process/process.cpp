#include "instruments/check/process/process.h"

#include "support/text.h"

namespace wg::check {

Process::Process(const memory::AddressSpace& space, records::Sink& to)
    : memory(space),
      sink(to),
      host_guard(memory, findings, allocations, order, std::bind_front(&Process::is_being_written, this)) {}

bool Process::is_being_written(const Allocation& allocation, Run bytes) const {
  return running_stand_ins != 0 || allocation.running_launches != 0 || order.may_write(bytes);
}

void Process::tell_host(const Clock& clock) {
  order.tell_host(clock);
  host_guard.refresh();
}

void Process::guard(const std::shared_ptr<Allocation>& allocation, const QueuedWork& work) {
  if (allocation->is_on_host && !allocation->freed) host_guard.guard(allocation, work);
}

void Process::remove(Allocation& allocation, StackId where) {
  host_guard.release(allocation);
  allocations.remove(allocation, where);
}

void Process::note_cut_short(std::string_view name) {
  has_faulted = true;
  findings.note_incomplete(text("{} did not run to its end, so what follows it was not checked", name),
                           "correct the fault, and check again");
}

}  // namespace wg::check
