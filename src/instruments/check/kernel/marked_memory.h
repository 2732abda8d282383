// What the clusters of an attempt have read and written of one allocation, as a bit for each byte, and what it held
// before. Any thread may use it.
//
// Whoever sets bits looks at the others' only afterwards. So of two clusters that use one byte, one at least finds out.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "instruments/check/process/process.h"

namespace wg::check {

class MarkedMemory {
 public:
  // An instruction, and whether it writes.
  using User = std::pair<const Site*, bool>;
  using RunsByUser = std::map<User, Runs>;

  // The process must be locked.
  MarkedMemory(Process& process, std::shared_ptr<Allocation> allocation);

  const std::shared_ptr<Allocation>& allocation() const { return allocation_; }

  // Before any of these bytes is written.
  void save(Run run);
  // For saved bytes. Returns false if some had been claimed already.
  bool claim(Run run);
  void mark(User user, Run run);
  // Asks the host for what a mark there will need.
  void expect(User user, u64 address) const;

  bool is_claimed(Run run) const;
  bool is_read(Run run) const;
  // As the launch found them.
  bool is_defined(Run run) { return is_all_defined_ || were_defined(run); }

  // These two are for when no cluster is running.
  void restore_claimed();
  // Turns the marks into runs, on so many threads if there are many. A byte that several instructions read, or several
  // write, counts for the last of them in the code.
  RunsByUser take_runs(u32 threads);

 private:
  static constexpr u64 kPageBytes = 16 * kKiB, kGroupPages = 64;
  using Bits = std::array<std::atomic<u64>, kPageBytes / 64>;

  struct Marks {
    User user;
    std::unique_ptr<Marks> next;
    Bits bits{};
  };
  struct Saved {
    Bits claimed{};
    std::array<u8, kPageBytes> bytes;
  };
  struct Page {
    enum class Defined : u8 { kUnknown, kWholly, kPartly };

    // These two show what the last two own, once that is ready.
    std::atomic<Marks*> marks = nullptr;
    std::atomic<Saved*> saved = nullptr;
    std::atomic<Defined> defined = Defined::kUnknown;
    std::mutex mutex;
    std::unique_ptr<Marks> own_marks;
    std::unique_ptr<Saved> own_saved;
  };
  using Group = std::array<Page, kGroupPages>;

  // `visit` gets each page with the part of the run in it, counted from the page's start, and may return false to stop.
  template <class Visit>
  bool for_each_part(Run run, Visit visit) const;
  template <class Visit>
  void for_each_page(u64 first_group, u64 end_group, Visit visit);
  RunsByUser take_runs(u64 first_group, u64 end_group);
  Group& add_group(u64 index) const;
  bool were_defined(Run run);
  static Marks* find_marks(const Page& page, User user);
  Marks& add_marks(Page& page, User user);
  // The part of the allocation that is in the page at this address.
  Run bytes_in(u64 page) const;

  Process& process_;
  std::shared_ptr<Allocation> allocation_;
  u64 base_;
  bool is_all_defined_;
  std::atomic<bool> has_saved_ = false;
  mutable std::vector<std::atomic<Group*>> groups_;

  alignas(64) std::atomic<u64> bytes_of_marks_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Group>> own_groups_;
};

// The allocations that an attempt has used.
class MarkedAllocations {
 public:
  explicit MarkedAllocations(Process& process) : process_(process) {}

  // Null unless an allocation other than the device's heap holds the address. It locks the process.
  MarkedMemory* at(u64 address);
  // By address.
  std::map<u64, MarkedMemory>& all() { return all_; }

 private:
  Process& process_;
  std::map<u64, MarkedMemory> all_;
};

}  // namespace wg::check
