// The allocations of a process on a real card, from the driver's calls.
#pragma once

#include <map>

#include "in_program/native/injected/injected.h"
#include "records/pointers.h"

namespace wg::native {

using records::Extent;

class CardAllocations final : public records::Allocations {
 public:
  // Takes any call that has succeeded.
  void note(std::string_view name, const CUpti_CallbackData& call);

  const std::map<u64, Extent>& all() const { return living_; }
  std::optional<Extent> allocation_at(u64 address) const override;
  std::vector<Extent> of_size(u64 size) const override;
  // The card must be idle while it is used.
  records::PointerFinder pointer_finder() const;

 private:
  void add(u64 address, u64 size);

  std::map<u64, Extent> living_;
  u64 last_id_ = 0;
  std::map<std::pair<pid_t, u64>, u32> made_on_host_;  // How many, by thread and size.
};

// Empty for ordinary memory of the host.
std::optional<Extent::Kind> kind_at(u64 address);

// These throw Stop.
void copy_out(u64 address, std::span<u8> to);
u64 digest_on_card(u64 address, u64 size);

}  // namespace wg::native
