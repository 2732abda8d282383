// docs/timing-model.md gives the errors that stand behind these.
#include "instruments/perf/caveats.h"

namespace wg::perf {

std::vector<std::string> caveats_of(const ReplayResult& replay) {
  const Contention& contention = replay.contention;
  const auto matters = [&](u64 cycles) { return 10 * cycles > replay.sms.warp_cycles; };
  const auto keeps_sms = [&](u64 cycles) { return 10 * cycles > replay.sms.active_cycles; };
  std::vector<std::string> caveats;
  if (contention.lock_waits != 0)
    caveats.emplace_back("its warps compete for a lock, whose cost on a card depends on where in L2 it lies");
  if (matters(contention.swap_cycles))
    caveats.emplace_back("its threads compete in compare-and-swap loops, which are modelled within a factor of two");
  if (contention.look_backs != 0)
    caveats.emplace_back(
        "its blocks look back at each other's results, which takes up to half as long again on a card");
  if (matters(contention.uniform_constant_cycles))
    caveats.emplace_back("its warps thrash the cache of uniform constants, which is modelled within a factor of two");
  if (matters(contention.remote_shared_cycles))
    caveats.emplace_back("its blocks exchange data in shared memory, which is modelled within a factor of two");
  if (keeps_sms(contention.narrow_copy_cycles))
    caveats.emplace_back("its tiles come through L1 by cp.async, which takes up to 70% longer on a card");
  if (keeps_sms(contention.racing_copy_cycles))
    caveats.emplace_back(
        "its asynchronous copies race for the same addresses, which is modelled within a factor of two");
  if (contention.uses_tensor_memory)
    caveats.emplace_back(
        "it uses tcgen05, and a card that is busy with that lowers its clock further than is modelled");
  return caveats;
}

}  // namespace wg::perf
