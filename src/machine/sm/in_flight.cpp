#include "machine/sm/in_flight.h"

#include <algorithm>

namespace wg::sm {
namespace {

// Long enough for any warp that does not wait to get to the data.
constexpr u64 kLongestFlight = 200'000, kFlightOnceAwaited = 512;
constexpr u64 kTurnsToLinger = 8;

}  // namespace

void InFlight::start(u64 shuffle) {
  shuffle_ = shuffle;
  turns_lingered_.clear();
  last_arrivals_.clear();
  pieces_.clear();
  groups_.clear();
}

void InFlight::add(Kind kind, Owner owner, Effect effect, const u8* mbarrier) {
  pieces_.push_back({kind, owner, std::move(effect), mbarrier, ++issued_, now_ + kLongestFlight});
}

void InFlight::add_after_copies(Owner owner, Effect arrival, const u8* mbarrier) {
  const auto effect = [this, owner, last = issued_, arrival = std::move(arrival)](Group* /*waiting*/) {
    complete([&](const Piece& piece) {
      return piece.kind == Kind::kSmallCopy && piece.owner == owner && piece.number <= last;
    });
    arrival(nullptr);
  };
  add(Kind::kOnMbarrier, owner, effect, mbarrier);
}

void InFlight::add_after_tensor_work(Owner owner, Effect arrival, const u8* mbarrier) {
  const auto effect = [this, last = issued_, arrival = std::move(arrival)](Group* /*waiting*/) {
    complete([&](const Piece& piece) { return piece.kind == Kind::kTensorWork && piece.number <= last; });
    arrival(nullptr);
  };
  add(Kind::kOnMbarrier, owner, effect, mbarrier);
}

void InFlight::commit(Kind kind, Owner owner) {
  const u64 group = groups_of(kind, owner)++;
  for (Piece& piece : pieces_) {
    if (piece.kind == kind && piece.owner == owner && !piece.group) piece.group = group;
  }
}

void InFlight::wait(Kind kind, Owner owner, u32 may_remain, Group& waiting) {
  const u64 groups = groups_of(kind, owner);
  const auto is_due = [&](const Piece& piece) {
    const bool is_counted = (piece.kind == Kind::kProduct) == (kind == Kind::kProduct);
    return is_counted && piece.owner == owner && piece.group && *piece.group + may_remain < groups;
  };
  complete(is_due, &waiting);
}

void InFlight::complete_products(Owner owner, Group& waiting) {
  complete([&](const Piece& piece) { return piece.kind == Kind::kProduct && piece.owner == owner; }, &waiting);
}

bool InFlight::lingers(Owner owner) {
  const auto product = std::ranges::find_if(
      pieces_, [&](const Piece& piece) { return piece.kind == Kind::kProduct && piece.owner == owner; });
  if (product == pieces_.end()) return false;
  if (++turns_lingered_[owner] < kTurnsToLinger) return true;
  turns_lingered_.erase(owner);
  const u64 issued = product->number;
  if (last_arrivals_[owner] >= issued || scramble(shuffle_) % 4 == 0)
    complete([&](const Piece& piece) { return piece.kind != Kind::kProduct && piece.number > issued; });
  return false;
}

void InFlight::await(const u8* mbarrier) {
  for (Piece& piece : pieces_) {
    if (piece.mbarrier != mbarrier) continue;
    piece.is_awaited = true;
    piece.due = std::min(piece.due, now_ + kFlightOnceAwaited);
  }
}

void InFlight::pass_time(u64 dispatches) {
  now_ += dispatches;
  complete([&](const Piece& piece) { return piece.kind != Kind::kProduct && piece.due <= now_; });
}

void InFlight::hurry() {
  if (!turns_lingered_.empty()) return;
  const bool any_awaited = std::ranges::any_of(pieces_, &Piece::is_awaited);
  complete([&](const Piece& piece) { return any_awaited ? piece.is_awaited : piece.kind == Kind::kOnMbarrier; });
}

// A product that nobody waited for has no reader.
void InFlight::complete_all() {
  complete([](const Piece& piece) { return piece.kind != Kind::kProduct; });
  pieces_.clear();
}

// An effect may complete other pieces, so each leaves the list first.
void InFlight::complete(const std::function<bool(const Piece&)>& is_chosen, Group* waiting) {
  for (auto piece = std::ranges::find_if(pieces_, is_chosen); piece != pieces_.end();
       piece = std::ranges::find_if(pieces_, is_chosen)) {
    const Effect effect = std::move(piece->effect);
    pieces_.erase(piece);
    effect(waiting);
  }
}

}  // namespace wg::sm
