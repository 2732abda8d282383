// Follows a value back through the history: a backward dynamic slice, of data first and then of addresses and guards.
//
// A slice can hold most of a program. What a reader needs is every line in it, and not every pass through each. So
// chains in registers are followed to their start, but of the stores by one instruction only the first few.
#pragma once

#include <queue>

#include "instruments/debug/archive.h"
#include "instruments/debug/operands.h"

namespace wg::debug {

class Slicer {
 public:
  Slicer(const History& history, const wire::Moment& limit, std::function<bool()> is_interrupted)
      : history_(history), archive_(history, limit), is_interrupted_(std::move(is_interrupted)) {}

  // Each may be called once, and throws Refusal.
  wire::Slice from_cells(const Scene& scene, const wire::Thread& thread, const std::vector<wire::Cell>& cells);
  wire::Slice from_step(const wire::Moment& moment, const wire::Thread& thread, const wire::Cell& result);

 private:
  // Who reads a cell, and when.
  struct Reader {
    const RecordedLaunch* launch = nullptr;
    wire::Thread thread;
    wire::Moment moment;
  };
  // The lower goes first.
  enum class Urgency : u8 { kData, kAside, kRepeated };
  struct Pending {
    Urgency urgency;
    u32 step;

    auto operator<=>(const Pending&) const = default;
  };

  wire::Slice finish();
  void follow(const Pending& pending);
  void follow_instruction(u32 step, Urgency urgency);
  // The predicates of the branches that decided that an instruction ran, innermost first.
  void add_branches(const WarpTrace& trace, const WarpTrace::Entry& entry, const Reader& reader, Urgency urgency,
                    std::vector<wire::Link>& inputs);
  // Says where the link is from, and has that step followed in its turn.
  wire::Link resolve(wire::Link link, const Reader& reader, Urgency urgency);

  u32 source_of(const wire::Link& link, const Reader& reader);
  u32 writer_in_cluster(const wire::Link& link, const Reader& reader);
  u32 writer_in_global(const wire::Link& link, const wire::Moment& before);
  bool was_overwritten(const wire::Link& link, const Stretch& stretch, const StoreIndex::Store& store);

  u32 add(wire::Step step);
  u32 add_instruction(const RecordedLaunch& launch, const wire::Thread& thread, const wire::Moment& moment, u32 pc,
                      const wire::Cell& result);
  u32 add_store(const Stretch& stretch, const StoreIndex::Store& store, const wire::Cell& cell);
  u32 add_transfer(const Transfer& transfer, const wire::Cell& cell);
  void mention(const RecordedLaunch& launch);

  const History& history_;
  Archive archive_;
  std::function<bool()> is_interrupted_;

  wire::Slice slice_;
  std::map<std::tuple<wire::Moment, u32, wire::Cell>, u32> known_;
  std::map<u32, wire::Cell> copied_from_;              // By step.
  std::map<std::tuple<u64, u32, u32>, bool> decides_;  // By module, branch and instruction.
  std::set<u64> mentioned_;
  std::map<std::pair<u64, u32>, u32> times_queued_;  // By launch and program counter.
  std::map<u32, Urgency> queued_;
  std::priority_queue<Pending, std::vector<Pending>, std::greater<>> pending_;
  std::map<const Transfer*, std::vector<records::HostFrame>> stacks_;
};

}  // namespace wg::debug
