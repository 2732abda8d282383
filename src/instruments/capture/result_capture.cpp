#include "instruments/capture/result_capture.h"

#include "instruments/capture/accesses.h"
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
void deliver_fetch(Journal& journal, Delivery& delivery, const records::Fetch& fetch, const Submission& submission,
                   const u8* bytes) {
  const memory::AddressSpace& memory = *submission.memory;
  if (bytes == nullptr && !memory.contains(fetch.to)) bytes = pointer_to<u8>(fetch.to);
  if (bytes == nullptr) bytes = memory.translate(fetch.to, (fetch.count - 1) * fetch.pitch + fetch.bytes);
  if (bytes == nullptr) return;  // It was freed while the copy ran.
  delivery.place = submission.allocations->allocation_at(fetch.to).value_or(Extent{});
  records::PointerFinder pointers = submission.pointer_finder();
  records::keep_fetch(delivery, fetch, bytes, journal.store(), pointers);
  journal.sink().put(delivery);
}

bool writes_memory(const hooks::Effects& effects) {
  return std::ranges::any_of(effects.accesses, [](const hooks::Effects::Access& access) {
    const bool may_be_global = access.space == hooks::Space::kGlobal || access.space == hooks::Space::kGeneric;
    return may_be_global && access.kind != hooks::AccessKind::kLoad;
  });
}

}  // namespace

// What it writes in place is named by its allocation, and not by a launch's parameters.
ResultCapture::ResultCapture(Journal& journal, const Queued& queued)
    : journal_(journal),
      request_(queued.request),
      submission_{.memory = queued.submission.memory, .allocations = queued.submission.allocations},
      in_place_(submission_) {}

void ResultCapture::write(u64 address, u64 bytes) {
  if (!last_written_.holds(address)) {
    last_written_ = submission_.allocations->allocation_at(address).value_or(Extent{});
    if (last_written_.is_on_host() && begun_.insert(last_written_.id).second)
      journal_.begin_writing(last_written_, request_.number);
  }
  if (last_written_.is_on_host()) in_place_.touch(hooks::AccessKind::kStore, address, bytes, {});
}

void ResultCapture::deliver() {
  fetched_.request = request_;
  if (fetch_) deliver_fetch(journal_, fetched_, *fetch_, submission_, nullptr);
  if (begun_.empty()) return;
  for (records::BufferUse& use : in_place_.finish(journal_.store())) {
    Delivery delivery{.request = request_,
                      .is_in_place = true,
                      .place = submission_.allocations->allocation_at(use.address).value_or(Extent{}),
                      .source = use.allocation,
                      .source_offset = use.written_begin,
                      .lines = {{use.address + use.written_begin, use.address + use.written_end}}};
    journal_.with_origins([&](const records::Origins& origins) {
      origins.append(delivery.lines[0].begin, use.written_end - use.written_begin, use.written_begin, delivery.origins);
    });
    delivery.content = std::move(use);
    journal_.sink().put(delivery);
  }
}

void ResultCapture::before(const hooks::Dispatch& dispatch) {
  if (!journal_.has_host_memory() || !writes_memory(dispatch.effects())) return;
  for_global_accesses(dispatch, [&](unsigned /*thread*/, const hooks::Effects::Access& access, u64 address) {
    if (access.kind != hooks::AccessKind::kLoad) write(address, access.bytes);
  });
}

void ResultCapture::reached(const hooks::Dispatch& /*dispatch*/, const hooks::Reach& reach) {
  if (reach.space == hooks::Space::kGlobal && reach.kind != hooks::AccessKind::kLoad) write(reach.address, reach.bytes);
}

void ResultCapture::printing(const hooks::Dispatch& dispatch, unsigned thread, std::string_view message) {
  log_.add(dispatch.block(), thread, message, journal_.flushes());
}

void ResultCapture::launch_finished(std::string_view kernel) {
  if (const std::optional<records::Printout> printout = log_.take(request_, kernel)) journal_.sink().put(*printout);
  deliver();
}

// Managed memory is the GPU's as much as the host's, so a copy into it is no fetch. It may be overwritten unread.
void ResultCapture::copied(u64 to, u64 from, u64 bytes) {
  if (!fetch_) {
    const Extent target = submission_.allocations->allocation_at(to).value_or(Extent{});
    const bool is_ordinary = !submission_.memory->contains(to);
    const bool is_hosts_own = is_ordinary || (target.is_on_host() && target.kind != Extent::Kind::kManaged);
    if (from == 0 || !is_hosts_own) {
      journal_.with_origins([&](records::Origins& origins) {
        from == 0 ? origins.note_write(to, bytes, {.kind = Origin::Kind::kFill}) : origins.note_copy(to, from, bytes);
      });
      return write(to, bytes);
    }
    const Extent source = submission_.allocations->allocation_at(from).value_or(Extent{.address = from});
    fetched_.source = source.id;
    fetched_.source_offset = from - source.address;
    fetch_ = {.to = to, .bytes = bytes, .count = 0};
  }
  records::Fetch& fetch = *fetch_;
  if (++fetch.count == 2) fetch.pitch = to - fetch.to;
  journal_.with_origins(
      [&](const records::Origins& origins) { origins.append(from, bytes, to - fetch.to, fetched_.origins); });
}

void ResultCapture::stand_in_reached(const hooks::Lines& lines) {
  if (!lines.written) return;
  // The device has yet to check the lines, and refuses those that leave their allocation.
  hooks::Lines& kept = operands_.emplace_back(lines);
  for (kept.count = 0; kept.count < (lines.pitch == 0 ? 1 : lines.count); ++kept.count) {
    write(lines.address + kept.count * lines.pitch, lines.bytes);
    if (last_written_.id == 0) break;
  }
}

void ResultCapture::stand_in_finished(std::string_view routine) {
  for (const hooks::Lines& lines : operands_) {
    const Origin origin = origin_in_stand_in(routine, lines.type);
    journal_.with_origins([&](records::Origins& origins) {
      for (u64 line = 0; line < lines.count; ++line)
        origins.note_write(lines.address + line * lines.pitch, lines.bytes, origin);
    });
  }
  deliver();
}

// A semaphore in one of the program's allocations is a value that it asked a stream to write.
void note_stored(Journal& journal, const Queued& work, u64 semaphore, u64 value) {
  if (!work.submission.allocations->allocation_at(semaphore).value_or(Extent{}).is_on_host()) return;
  const u64 bytes = high_word(value) == 0 ? sizeof(u32) : sizeof(u64);
  Delivery delivery{.request = work.request, .origins = {{0, bytes, {.kind = Origin::Kind::kFill}}}};
  deliver_fetch(journal, delivery, {.to = semaphore, .bytes = bytes}, work.submission,
                reinterpret_cast<const u8*>(&value));
}

void note_returned(Journal& journal, std::string_view routine, std::string_view type, u64 address, u64 bytes) {
  const Queued work = journal.queue();
  Delivery delivery{.request = work.request, .origins = {{0, bytes, origin_in_stand_in(routine, type)}}};
  deliver_fetch(journal, delivery, {.to = address, .bytes = bytes}, work.submission, nullptr);
}

}  // namespace wg::capture
