#include "command/compare/run.h"

#include <unistd.h>

#include <algorithm>

#include "code/listing/names.h"
#include "records/frames.h"
#include "records/stand_ins.h"
#include "support/cache.h"
#include "support/text.h"

namespace wg::compare {
namespace {

using records::BufferUse;

std::vector<const BufferUse*> in_parameter_order(const Launch& launch, bool (BufferUse::*is_wanted)() const) {
  std::vector<const BufferUse*> chosen;
  for (const BufferUse& buffer : launch.buffers) {
    if ((buffer.*is_wanted)()) chosen.push_back(&buffer);
  }
  std::ranges::stable_sort(chosen, {}, [](const BufferUse* buffer) {
    return std::tie(buffer->pointer, buffer->variable, buffer->allocation);
  });
  return chosen;
}

// Addresses are left out: a loop may allocate afresh in each round.
std::string content_of(const records::CapturedLaunch& launch) {
  std::vector<std::string> buffers;
  buffers.reserve(launch.buffers.size());
  for (const BufferUse& use : launch.buffers)
    buffers.push_back(text("{} {} {} {}", use.pointer, use.size, use.read_digest, use.written_digest));
  std::ranges::sort(buffers);
  records::Packer packer;
  packer(launch.kernel, launch.gpu, launch.grid, launch.block, launch.scalars, launch.constant_digest, buffers);
  return content_key({packer.bytes()});
}

class RunReader {
 public:
  void take(const records::Frame& frame) {
    const u32 process = frame.process;
    if (frame.holds<records::CapturedLaunch>()) run_.add(frame.as<records::CapturedLaunch>(), process);
    if (frame.holds<records::ReadBack>()) run_.mark_read_back(process, frame.as<records::ReadBack>().launch);
    if (frame.holds<records::Printout>()) run_.printouts.push_back({frame.as<records::Printout>(), process});
    if (frame.holds<records::Delivery>()) add({frame.as<records::Delivery>(), process});
    if (frame.holds<records::ResultNote>()) add(frame.as<records::ResultNote>(), process);
  }

  Run finish(bool is_whole) {
    if (!is_whole) note_gap("some of its records are damaged");
    if (!writing_.empty()) note_gap("it ended while the GPU was writing memory that the host can read");
    return std::move(run_);
  }

 private:
  void add(Delivery delivery) {
    for (records::OriginRange& range : delivery.origins) range.value.process = delivery.process;
    if (!delivery.is_in_place) delivery.fetch = fetches_++;
    writing_.erase({delivery.process, delivery.request.number});
    run_.deliveries.push_back(std::move(delivery));
  }

  void add(const records::ResultNote& note, u32 process) {
    using enum records::ResultNote::Kind;
    switch (note.kind) {
      case kAllocated: ++run_.host_allocations[note.amount]; break;
      case kWriting: writing_.emplace(process, note.request); break;
      case kUnread: run_.unread.insert({process, note.request, note.amount}); break;
      case kFlushed: ++run_.flushes[process]; break;
      case kUnseen: note_gap(note.text); break;
    }
  }

  void note_gap(const std::string& words) {
    if (std::ranges::count(run_.gaps, words) == 0) run_.gaps.push_back(words);
  }

  Run run_;
  u64 fetches_ = 0;
  std::set<std::pair<u32, u64>> writing_;
};

}  // namespace

// The system's numbers wrap round, and ours is older than all of them.
std::array<u32, 3> thread_of(const records::Request& request, u32 process) {
  static const auto own = static_cast<u32>(getpid());
  return {request.process - own, process, request.thread - own};
}

std::vector<const BufferUse*> Launch::outputs() const { return in_parameter_order(*this, &BufferUse::is_output); }
std::vector<const BufferUse*> Launch::inputs() const { return in_parameter_order(*this, &BufferUse::is_input); }

std::optional<u32> Launch::parameter_of(const BufferUse& buffer) const {
  for (u32 index = 0; index < parameters.size(); ++index) {
    if (buffer.pointer - parameters[index].offset < parameters[index].size) return index;
  }
  return std::nullopt;
}

std::string Launch::name_of(const BufferUse& buffer) const {
  if (const std::optional<u32> index = parameter_of(buffer)) {
    const u32 within = buffer.pointer - parameters[*index].offset;
    return text("parameter {}{}", *index, within == 0 ? "" : text(" + {}", within));
  }
  return buffer.variable.empty() ? text("allocation {}", buffer.allocation) : listing::name_of(buffer.variable);
}

void Run::add(const records::CapturedLaunch& launch, u32 process) {
  const auto [entry, is_new] = by_content_.try_emplace(content_of(launch), launches.size());
  if (is_new) launches.push_back({launch, {}, count});
  Launch& kept = launches[entry->second];
  kept.last_place = count++;
  kept.complete = kept.complete && launch.complete;
  kept.repeats.push_back({process, launch.number, launch.nanoseconds});
  streams.emplace(process, launch.stream);
  by_number_[{process, launch.number}] = entry->second;
}

void Run::mark_read_back(u32 process, u64 number) {
  if (const auto found = by_number_.find({process, number}); found != by_number_.end())
    launches[found->second].is_read_back = true;
}

const Launch* Run::find(u32 process, u64 number) const {
  const auto found = by_number_.find({process, number});
  return found == by_number_.end() ? nullptr : &launches[found->second];
}

Run read_run(const Path& spool) {
  RunReader reader;
  const bool is_whole = records::read_frames(spool, std::bind_front(&RunReader::take, &reader));
  Run run = reader.finish(is_whole);
  run.stand_ins = records::read_stand_ins(spool);
  return run;
}

std::vector<records::Trail> read_trails(const Path& spool) {
  std::vector<records::Trail> trails;
  records::read_frames(spool, [&](const records::Frame& frame) {
    if (frame.holds<records::Trail>()) trails.push_back(frame.as<records::Trail>());
  });
  return trails;
}

}  // namespace wg::compare
