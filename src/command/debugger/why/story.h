// Tells a slice as a short list, with one entry for each line of each launch that the value came through.
//
// A line may have run thousands of times in the slice. Its entry shows one of those, the nearest to the question or one
// that made a NaN, but lists where all of them got their inputs. So every line that matters appears, and only once.
#pragma once

#include "command/debugger/why/naming.h"

namespace wg::debugger {

class Story {
 public:
  // A value on its way, with as much of its type as is known.
  struct Shown {
    Element type = Element::kUnknown;
    std::optional<u64> bits;
    u32 bytes = sizeof(u32);
  };
  struct Entry {
    u32 step = 0;
    Shown value;
    u64 allocation = 0;
    SourceLine line;
    std::optional<u32> maker;  // The instruction that computed it, if it is not only moved.
    std::map<wire::Link::Use, std::vector<std::string>> inputs;
    bool is_cut_short = false;
  };

  Story(Debugger& debugger, wire::Slice slice, const Shown& root, bool by_instructions);

  std::string tell(size_t most_entries);
  // Counted from 1. Throws Refusal.
  const Entry& entry(u64 number) const;
  const wire::Step& step_of(const Entry& entry) const { return slice_.steps[entry.step]; }

 private:
  struct Visit {
    size_t entry;
    u32 step;
    Shown value;
    wire::Link::Use use;
  };
  struct Exit {
    wire::Link link;
    u32 reader;
    Shown value;
  };
  using Key = std::tuple<u64, u64, std::string, u32>;

  // In story.cpp.
  SourceLine line_of(const wire::Step& step);
  Key key_of(u32 step);
  bool belongs_with(u32 step, const Entry& entry);
  wire::Link past_moves(wire::Link link) const;
  Shown value_of(const wire::Link& link, const wire::Step& reader, const Shown& result) const;
  bool is_given(const wire::Step& step) const;
  bool is_fixed(u32 step, unsigned depth = 0);
  void walk(const Visit& visit);
  void leave(const Visit& visit, const Exit& exit);
  size_t entry_for(const wire::Link& link, const Shown& value);
  std::optional<u32> maker_of(u32 step, Shown value, const Entry& entry);

  // In wording.cpp.
  const wire::Launch& launch_of(u64 number) const;
  Naming::Name name_of(const wire::Cell& cell, u64 allocation, u64 launch);
  std::string word_input(const Exit& exit);
  std::string word_origin(const wire::Step& step);
  std::string word_instruction(const wire::Step& step, const Shown& result) const;
  std::string word_entry(const Entry& entry);
  std::string host_line_of(const std::vector<records::HostFrame>& stack);

  Debugger& debugger_;
  wire::Slice slice_;
  bool by_instructions_;
  std::vector<Entry> entries_;
  std::map<Key, size_t> by_key_;
  std::set<std::pair<size_t, size_t>> linked_;  // From one entry to another.
  std::set<std::pair<size_t, u32>> walked_;
  // All that data came through is told before any address or condition.
  std::deque<std::pair<Visit, Exit>> data_, aside_;
  std::set<std::pair<size_t, std::string>> named_;  // The inputs that an entry has, if they have no entry.
  std::map<u32, bool> is_fixed_;
  std::string lone_origin_;  // If no instruction made the value.
  std::map<std::pair<u64, u32>, SourceLine> lines_;
  std::map<u64, Naming> namings_;
};

bool is_nan(const Story::Shown& value);
bool is_odd(const Story::Shown& value);  // NaN or infinite.
// "threadIdx.x", or empty if the step reads no such register.
std::string special_register_of(const wire::Step& step);
std::string word_value(const Story::Shown& value);

// Both throw Refusal.
Story why(Debugger& debugger, std::string_view expression, bool by_instructions);
Story why(Debugger& debugger, const Story& earlier, u64 entry, bool by_instructions);

}  // namespace wg::debugger
