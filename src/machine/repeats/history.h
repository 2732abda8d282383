// The launches that a device has seen, their recordings, and the judgement of when one is worth recording.
#pragma once

#include <list>
#include <unordered_map>
#include <unordered_set>

#include "machine/repeats/recording.h"
#include "records/repeats.h"

namespace wg::repeats {

class History {
 public:
  // A launch that has come at least twice.
  struct Entry {
    std::string identity;
    std::weak_ptr<sm::Code> code;
    std::list<Recording> recordings;               // For different inputs, the latest used first.
    records::Repeat miss = records::Repeat::kNew;  // Why it is simulated, when it is.
    u32 attempts = 0;                              // Times it was recorded since it was last reused.
    u64 pause = 0;                                 // Launches until it may be recorded again.
    u64 bytes = 0;
  };

  // Beyond `byte_limit`, it forgets what was used longest ago.
  explicit History(u64 byte_limit) : byte_limit_(byte_limit) {}
  u64 byte_limit() const { return byte_limit_; }

  // Null the first time, which costs only a hash.
  std::shared_ptr<Entry> meet(std::string identity, const std::shared_ptr<sm::Code>& code);

  // As Recording::replay, with any recording of the entry's. Returns the work that it stands for.
  std::optional<hooks::Work> replay(Entry& entry, const sm::Launch& launch);
  // Asked once for each launch that has to be simulated.
  bool should_record(Entry& entry) const;
  void simulated(const hooks::Work& work);
  void recorded(Entry& entry, std::variant<Recording, records::Repeat> result, u64 cost);

 private:
  using Entries = std::list<std::shared_ptr<Entry>>;

  void recount(Entry& entry);
  void forget(Entries::iterator entry);

  u64 byte_limit_, bytes_ = 0;
  std::unordered_set<size_t> met_once_;
  Entries entries_;  // The latest met first.
  std::unordered_map<std::string_view, Entries::iterator> by_identity_;
  // What may still be spent on recording, in warp instructions: about a second at first, then all that reuse saves and
  // an eighth of what is simulated. So a program that gains nothing loses little.
  i64 credit_ = 100'000'000;
};

}  // namespace wg::repeats
