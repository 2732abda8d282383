#include "instruments/capture/result_capture.h"

#include "instruments/capture/accesses.h"
#include "records/packing.h"
#include "support/text.h"

namespace wg::capture {
namespace {

using records::Delivery;
using records::Origin;

Origin origin_in_stand_in(std::string_view routine, std::string_view type) {
  return {.kind = Origin::Kind::kStandIn,
          .type = records::element_named(type).value_or(records::Element::kUnknown),
          .routine = std::string(routine)};
}

// `bytes` shows what was fetched. Null stands for the destination itself.
void deliver_fetch(Delivery& delivery, const records::Fetch& fetch, const Submission& submission, const u8* bytes) {
  const memory::AddressSpace& memory = *submission.memory;
  if (bytes == nullptr && !memory.contains(fetch.to)) bytes = pointer_to<u8>(fetch.to);
  if (bytes == nullptr) bytes = memory.translate(fetch.to, (fetch.count - 1) * fetch.pitch + fetch.bytes);
  if (bytes == nullptr) return;  // It was freed while the copy ran.
  delivery.place = submission.allocations->allocation_at(fetch.to).value_or(Extent{});
  records::PointerFinder pointers = submission.pointer_finder();
  records::keep_fetch(delivery, fetch, bytes, records::store_of_pass(), pointers);
  records::append_packed(records::Topic::kDelivery, delivery);
}

bool writes_memory(const hooks::Effects& effects) {
  return std::ranges::any_of(effects.accesses, [](const hooks::Effects::Access& access) {
    const bool may_be_global = access.space == hooks::Space::kGlobal || access.space == hooks::Space::kGeneric;
    return may_be_global && access.kind != hooks::AccessKind::kLoad;
  });
}

}  // namespace

ResultCapture::Work::Work(const Queued& queued)
    : request(queued.request),
      submission{.memory = queued.memory, .allocations = queued.allocations},
      in_place(submission) {}

void ResultCapture::Work::write(u64 address, u64 bytes) {
  if (!latest.holds(address)) {
    latest = submission.allocations->allocation_at(address).value_or(Extent{});
    if (latest.is_on_host() && begun.insert(latest.id).second)
      Journal::of_process().begin_writing(latest, request.number);
  }
  if (latest.is_on_host()) in_place.touch(hooks::AccessKind::kStore, address, bytes, {});
}

ResultCapture::Work& ResultCapture::work_of(u32 channel) {
  if (latest_.first == channel) return *latest_.second;
  auto found = by_channel_.find(channel);
  if (found == by_channel_.end()) found = by_channel_.try_emplace(channel, journal_.current(channel)).first;
  latest_ = {channel, &found->second};
  return found->second;
}

void ResultCapture::finish(u32 channel) {
  latest_ = {};
  const auto entry = by_channel_.extract(channel);
  if (entry.empty()) return;
  Work& work = entry.mapped();
  work.fetched.request = work.request;
  if (work.fetch) deliver_fetch(work.fetched, *work.fetch, work.submission, nullptr);
  if (work.begun.empty()) return;
  for (records::BufferUse& use : work.in_place.finish(records::store_of_pass())) {
    Delivery delivery{.request = work.request,
                      .is_in_place = true,
                      .place = work.submission.allocations->allocation_at(use.address).value_or(Extent{}),
                      .source = use.allocation,
                      .source_offset = use.written_begin,
                      .lines = {{use.address + use.written_begin, use.address + use.written_end}}};
    journal_.with_origins([&](const records::Origins& origins) {
      origins.append(delivery.lines[0].begin, use.written_end - use.written_begin, use.written_begin, delivery.origins);
    });
    delivery.content = std::move(use);
    records::append_packed(records::Topic::kDelivery, delivery);
  }
}

void ResultCapture::launch_started(const hooks::LaunchInfo& launch) { work_of(launch.channel); }

void ResultCapture::before(const hooks::Dispatch& dispatch) {
  if (dispatch.effects().control == hooks::Control::kFarCall)
    return work_of(dispatch.launch().channel).log.before_call(dispatch);
  if (!journal_.has_host_memory() || !writes_memory(dispatch.effects())) return;
  Work& work = work_of(dispatch.launch().channel);
  for_global_accesses(dispatch, [&](unsigned /*thread*/, const hooks::Effects::Access& access, u64 address) {
    if (access.kind != hooks::AccessKind::kLoad) work.write(address, access.bytes);
  });
}

void ResultCapture::reached(const hooks::LaunchInfo& launch, hooks::AccessKind kind, u64 address, u32 bytes) {
  if (kind != hooks::AccessKind::kLoad) work_of(launch.channel).write(address, bytes);
}

void ResultCapture::launch_finished(const hooks::LaunchInfo& launch, const records::CapturedLaunch* record) {
  if (record != nullptr) journal_.with_origins([&](records::Origins& origins) { origins.note_launch(*record); });
  Work& work = work_of(launch.channel);
  work.log.finish(work.request, launch.kernel);
  finish(launch.channel);
}

// Managed memory is the GPU's as much as the host's, so a copy into it is no fetch. It may be overwritten unread.
void ResultCapture::copied(u32 channel, u64 to, u64 from, u64 bytes) {
  Work& work = work_of(channel);
  if (!work.fetch) {
    const Extent target = work.submission.allocations->allocation_at(to).value_or(Extent{});
    const bool is_ordinary = !work.submission.memory->contains(to);
    if (from == 0 || !(is_ordinary || (target.is_on_host() && target.kind != Extent::Kind::kManaged))) {
      journal_.with_origins([&](records::Origins& origins) {
        from == 0 ? origins.note_write(to, bytes, {.kind = Origin::Kind::kFill}) : origins.note_copy(to, from, bytes);
      });
      return work.write(to, bytes);
    }
    const Extent source = work.submission.allocations->allocation_at(from).value_or(Extent{.address = from});
    work.fetched.source = source.id;
    work.fetched.source_offset = from - source.address;
    work.fetch = {.to = to, .bytes = bytes, .count = 0};
  }
  records::Fetch& fetch = *work.fetch;
  if (++fetch.count == 2) fetch.pitch = to - fetch.to;
  journal_.with_origins(
      [&](const records::Origins& origins) { origins.append(from, bytes, to - fetch.to, work.fetched.origins); });
}

void ResultCapture::copy_finished(u32 channel) { finish(channel); }

void ResultCapture::stand_in_reached(u32 channel, const hooks::Lines& lines) {
  if (!lines.written) return;
  Work& work = work_of(channel);
  // The device has yet to check the lines, and refuses those that leave their allocation.
  hooks::Lines& kept = work.operands.emplace_back(lines);
  for (kept.count = 0; kept.count < (lines.pitch == 0 ? 1 : lines.count); ++kept.count) {
    work.write(lines.address + kept.count * lines.pitch, lines.bytes);
    if (work.latest.id == 0) break;
  }
}

void ResultCapture::stand_in_finished(u32 channel, std::string_view routine) {
  for (const hooks::Lines& lines : work_of(channel).operands) {
    const Origin origin = origin_in_stand_in(routine, lines.type);
    journal_.with_origins([&](records::Origins& origins) {
      for (u64 line = 0; line < lines.count; ++line)
        origins.note_write(lines.address + line * lines.pitch, lines.bytes, origin);
    });
  }
  finish(channel);
}

// A semaphore in one of the program's allocations is a value that it asked a stream to write.
void ResultCapture::released(u32 channel, u64 semaphore, u64 value) {
  if (journal_.has_host_memory() && journal_.allocations()->allocation_at(semaphore).value_or(Extent{}).is_on_host()) {
    const Queued work = journal_.current(channel);
    const u64 bytes = high_word(value) == 0 ? sizeof(u32) : sizeof(u64);
    Delivery delivery{.request = work.request, .origins = {{0, bytes, {.kind = Origin::Kind::kFill}}}};
    deliver_fetch(delivery, {.to = semaphore, .bytes = bytes}, {.memory = work.memory, .allocations = work.allocations},
                  reinterpret_cast<const u8*>(&value));
  }
  journal_.released(channel, semaphore, value);
}

void note_returned(const Queued& work, std::string_view routine, std::string_view type, u64 address, u64 bytes) {
  Delivery delivery{.request = work.request, .origins = {{0, bytes, origin_in_stand_in(routine, type)}}};
  deliver_fetch(delivery, {.to = address, .bytes = bytes}, {.memory = work.memory, .allocations = work.allocations},
                nullptr);
}

}  // namespace wg::capture
