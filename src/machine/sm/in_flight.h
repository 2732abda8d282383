// The asynchronous work of one cluster that has been issued and has not taken effect. It is used only under a shuffled
// schedule, where work completes as late as the program allows, so that a missing wait changes the result. Otherwise
// each piece takes effect as it is issued, which is as legal and quicker.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "support/bits.h"

namespace wg::sm {

class Group;

class InFlight {
 public:
  // What a piece of work belongs to. The first three are closed into groups, and waited for by count.
  enum class Kind : u8 { kSmallCopy, kBulkStore, kProduct, kOnMbarrier, kTensorWork };

  // A warp, numbered across its cluster.
  using Owner = u32;
  // Only a product is given a group, which is that of its wait.
  using Effect = std::function<void(Group* waiting)>;

  void start(u64 shuffle);
  bool is_empty() const { return pieces_.empty(); }

  void add(Kind kind, Owner owner, Effect effect, const u8* mbarrier = nullptr);
  // An arrival that comes once the owner's small copies so far are done.
  void add_after_copies(Owner owner, Effect arrival, const u8* mbarrier);
  // The same for tcgen05, which completes in the order of its issue, whichever warp issued it.
  void add_after_tensor_work(Owner owner, Effect arrival, const u8* mbarrier);

  // The hardware counts the groups of small copies and of bulk stores together, and those of products apart.
  void commit(Kind kind, Owner owner);
  void wait(Kind kind, Owner owner, u32 may_remain, Group& waiting);
  void complete_products(Owner owner, Group& waiting);
  // Whether a warp is to come back to its wait for products, so that others can get ahead of them. The copies that
  // those others have started by then land first if the warp has arrived on an mbarrier meanwhile, and in some
  // schedules otherwise too.
  bool lingers(Owner owner);
  void note_arrival(Owner owner) { last_arrivals_[owner] = issued_; }
  // A warp has found that this mbarrier's phase is not over.
  void await(const u8* mbarrier);

  // Time is counted in dispatches. Work does end by itself, and before sm_90 a wait on an mbarrier is a plain load.
  void pass_time(u64 dispatches);
  // Nothing else can run, so what is awaited completes, or else all that ends on an mbarrier.
  void hurry();
  // At the cluster's end.
  void complete_all();

 private:
  struct Piece {
    Kind kind;
    Owner owner;
    Effect effect;
    const u8* mbarrier;
    u64 number, due;
    std::optional<u64> group;
    bool is_awaited = false;
  };

  // In the order of issue.
  void complete(const std::function<bool(const Piece&)>& is_chosen, Group* waiting = nullptr);
  u64& groups_of(Kind kind, Owner owner) { return groups_[{owner, kind == Kind::kProduct}]; }

  std::list<Piece> pieces_;
  std::map<std::pair<Owner, bool>, u64> groups_;
  std::map<Owner, u64> turns_lingered_, last_arrivals_;
  u64 issued_ = 0, now_ = 0, shuffle_ = 0;
};

}  // namespace wg::sm
