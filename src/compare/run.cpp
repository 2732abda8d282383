#include "compare/run.h"

#include <algorithm>

#include "audit/names.h"
#include "records/packing.h"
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

}  // namespace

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
  return buffer.variable.empty() ? text("allocation {}", buffer.allocation) : audit::name_of(buffer.variable);
}

void Run::add(const records::CapturedLaunch& launch, u32 process) {
  const auto [entry, is_new] = by_content_.try_emplace(content_of(launch), launches.size());
  if (is_new) launches.push_back({launch, {}, count});
  Launch& kept = launches[entry->second];
  kept.last_place = count++;
  kept.complete = kept.complete && launch.complete;
  kept.repeats.push_back({process, launch.number, launch.nanoseconds});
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
  Run run;
  run.stand_ins = records::read_stand_ins(spool);
  records::read_frames(spool, [&](u32 process, records::Topic topic, records::Unpacker& frame) {
    if (topic == records::Topic::kCapture) run.add(frame.next<records::CapturedLaunch>(), process);
    if (topic == records::Topic::kReadBack) run.mark_read_back(process, frame.next<u64>());
  });
  return run;
}

std::vector<records::Trail> read_trails(const Path& spool) {
  std::vector<records::Trail> trails;
  records::read_frames(spool, [&](u32 /*process*/, records::Topic topic, records::Unpacker& frame) {
    if (topic == records::Topic::kTrail) trails.push_back(frame.next<records::Trail>());
  });
  return trails;
}

}  // namespace wg::compare
