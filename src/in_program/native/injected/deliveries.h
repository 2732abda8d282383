// What reaches the host from a real card. The card does not say what work writes, so the memory that the host can read
// is looked at before and after each piece of work, with the card idle.
#pragma once

#include <atomic>

#include "in_program/native/injected/allocations.h"
#include "in_program/native/injected/copies.h"
#include "in_program/native/injected/printing.h"

namespace wg::native {

// One piece of work at a time. Each call may throw Stop.
class Deliveries {
 public:
  explicit Deliveries(const CardAllocations& allocations) : allocations_(allocations) {}

  void module_loaded(std::string_view cubin);

  void before_launch();
  // `record` is null for a launch that was not chosen.
  void after_launch(const std::string& kernel, const records::CapturedLaunch* record);
  void before_copy(const std::vector<Slice>& slices);
  void after_copy(const std::vector<Slice>& slices);
  // For a fill, or for values that a stream writes. `target` is 0 if it is not known.
  void before_write(u64 target);
  void after_write();
  // For work that the driver refused.
  void abandon();

 private:
  void remember(const Extent& allocation);
  void remember_all();
  void deliver_changes(const records::Request& request);
  void deliver_fetch(const Slice& slice, const records::Request& request);
  bool is_fetch(const Slice& slice) const;

  const CardAllocations& allocations_;
  records::Origins origins_;
  u64 requests_ = 0;
  std::map<u64, std::pair<Extent, std::vector<u8>>> before_;  // By id.
  std::atomic<bool> may_print_ = false;
  std::optional<OverheardOutput> overheard_;
};

}  // namespace wg::native
