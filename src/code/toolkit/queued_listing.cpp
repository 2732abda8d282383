#include "code/toolkit/queued_listing.h"

#include <map>
#include <mutex>

namespace wg::toolkit {
namespace {

// A start is a thirtieth of such a run, and nvdisasm's memory grows with it.
constexpr u64 kLargestRun = 8 * kMiB;

struct Queue {
  std::mutex running;  // Held for a whole run, so that what is asked for meanwhile shares the next.
  std::mutex mutex;    // Guards the rest.
  std::vector<std::weak_ptr<QueuedListing>> waiting;
};

// Never destroyed: kernels may run while the process exits.
Queue& the_queue() {
  static Queue& queue = *new Queue;
  return queue;
}

}  // namespace

std::shared_ptr<QueuedListing> QueuedListing::ask_for(std::shared_ptr<const Disassembler> disassembler,
                                                      std::string function, std::string code) {
  std::optional<std::string> cached = disassembler->recall(as_bytes(code));
  std::shared_ptr<QueuedListing> listing(
      new QueuedListing(std::move(disassembler), std::move(function), std::move(code)));
  if (cached) {
    listing->set(*std::move(cached));
  } else {
    const std::scoped_lock lock(the_queue().mutex);
    the_queue().waiting.push_back(listing);
  }
  return listing;
}

void QueuedListing::set(std::string lines) {
  lines_ = std::move(lines);
  std::string().swap(code_);
  is_ready_.store(true, std::memory_order_release);
}

std::vector<std::shared_ptr<QueuedListing>> QueuedListing::take_companions() const {
  std::vector<std::shared_ptr<QueuedListing>> companions;
  u64 bytes = code_.size();
  const std::scoped_lock lock(the_queue().mutex);
  std::erase_if(the_queue().waiting, [&](const std::weak_ptr<QueuedListing>& waiting) {
    std::shared_ptr<QueuedListing> other = waiting.lock();
    if (other == nullptr || other.get() == this || other->is_ready()) return true;
    if (*other->disassembler_ != *disassembler_ || bytes + other->code_.size() > kLargestRun) return false;
    bytes += other->code_.size();
    companions.push_back(std::move(other));
    return true;
  });
  return companions;
}

const std::string& QueuedListing::lines() {
  if (is_ready()) return lines_;
  const std::scoped_lock lock(the_queue().running);
  if (is_ready()) return lines_;

  // Each device has its own copy of a module, and templates make equal functions of different names.
  const std::vector<std::shared_ptr<QueuedListing>> companions = take_companions();
  std::vector<Disassembler::Piece> pieces{{function_, as_bytes(code_)}};
  std::map<std::string_view, size_t> known{{code_, 0}};
  std::vector<size_t> piece_of;
  for (const std::shared_ptr<QueuedListing>& other : companions) {
    const auto [entry, is_new] = known.try_emplace(other->code_, pieces.size());
    if (is_new) pieces.push_back({other->function_, as_bytes(other->code_)});
    piece_of.push_back(entry->second);
  }

  const std::vector<std::string> listings = disassembler_->run(pieces);
  for (size_t i = 0; i < companions.size(); ++i) companions[i]->set(listings[piece_of[i]]);
  set(listings.front());
  return lines_;
}

}  // namespace wg::toolkit
