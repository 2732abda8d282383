#include "in_program/native/injected/deliveries.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "in_program/native/injected/injected.h"
#include "support/text.h"

namespace wg::native {
namespace {

using records::Delivery;
using records::Origin;
using records::Request;
using records::ResultNote;

// Changes are noted in words of this size, so that no element is split.
constexpr u64 kWord = 8;

// Returns false, with a note, if the work did not end well.
bool wait_for_card() {
  const CUresult status = WG_CUDA(cuCtxSynchronize);
  if (status == CUDA_SUCCESS) return true;
  sink().put(ResultNote{.kind = ResultNote::Kind::kUnseen,
                        .text = text("its work on the card ended with error {}", static_cast<int>(status))});
  return false;
}

}  // namespace

void Deliveries::module_loaded(std::string_view cubin) {
  if (cubin.find("vprintf") != std::string_view::npos) may_print_ = true;
}

void Deliveries::remember(const Extent& allocation) {
  if (!allocation.is_on_host() || before_.contains(allocation.id)) return;
  if (before_.empty()) WG_CUDA(cuCtxSynchronize);
  const u8* bytes = pointer_to<u8>(allocation.address);
  before_[allocation.id] = {allocation, {bytes, bytes + allocation.size}};
}

void Deliveries::remember_all() {
  for (const Extent& allocation : allocations_.all() | std::views::values) remember(allocation);
}

void Deliveries::abandon() {
  before_.clear();
  overheard_.reset();
}

void Deliveries::deliver_changes(const Request& request) {
  const auto remembered = std::exchange(before_, {});
  if (remembered.empty() || !wait_for_card()) return;
  for (const auto& entry : remembered | std::views::values) {
    const Extent& place = entry.first;
    const u8 *old = entry.second.data(), *now = pointer_to<u8>(place.address);
    const auto length = [&](u64 offset) { return std::min(kWord, place.size - offset); };
    const auto has_changed = [&](u64 offset) { return std::memcmp(old + offset, now + offset, length(offset)) != 0; };
    const u64 begin = round_down(static_cast<u64>(std::mismatch(old, old + place.size, now).first - old), kWord);
    if (begin == place.size || !has_changed(begin)) continue;
    u64 last = round_down(place.size - 1, kWord);
    while (last > begin && !has_changed(last)) last -= kWord;
    const u64 end = last + length(last);

    Delivery delivery{
        .request = request,
        .is_in_place = true,
        .place = place,
        .source = place.id,
        .source_offset = begin,
        .lines = {{place.address + begin, place.address + end}},
        .content = {.address = place.address, .size = place.size, .written_begin = begin, .written_end = end}};
    const auto read = [&](u64 offset, std::span<u8> bytes, std::span<u8> written) {
      std::memcpy(bytes.data(), now + offset, bytes.size());
      for (u64 word = 0; word < written.size(); ++word) {
        const u64 at = offset + kWord * word;
        written[word] = has_changed(at) ? static_cast<u8>(low_mask(low_word(length(at)))) : 0;
      }
    };
    records::PointerFinder pointers = allocations_.pointer_finder();
    records::keep_output(delivery.content, read, settings().store_of_pass(), &pointers);
    origins_.append(place.address + begin, end - begin, begin, delivery.origins);
    sink().put(delivery);
  }
}

void Deliveries::before_launch() {
  remember_all();
  overheard_.emplace();
}

// A module may load during the launch, so only now is it known whether the kernel can print.
void Deliveries::after_launch(const std::string& kernel, const records::CapturedLaunch* record) {
  const Request request = Request::numbered(requests_++);
  if (may_print_ && overheard_ && wait_for_card()) {
    records::Printout printout{
        .request = request, .kernel = kernel, .text = overheard_->text(), .is_order_fixed = false};
    printout.digest_by_thread = std::hash<std::string>{}(printout.text);
    if (!printout.text.empty()) {
      sink().put(printout);
      sink().put(ResultNote{ResultNote::Kind::kFlushed});
    }
  }
  overheard_.reset();
  if (record != nullptr) origins_.note_launch(*record);
  deliver_changes(request);
}

// As on the simulator, a copy into managed memory is written in place.
bool Deliveries::is_fetch(const Slice& slice) const {
  return kind_at(slice.to.to).value_or(Extent::Kind::kPinned) == Extent::Kind::kPinned;
}

void Deliveries::before_copy(const std::vector<Slice>& slices) {
  for (const Slice& slice : slices) {
    if (!is_fetch(slice)) remember(allocations_.allocation_at(slice.to.to).value_or(Extent{}));
  }
}

void Deliveries::deliver_fetch(const Slice& slice, const Request& request) {
  const Extent source = allocations_.allocation_at(slice.from).value_or(Extent{.address = slice.from});
  Delivery delivery{.request = request,
                    .place = allocations_.allocation_at(slice.to.to).value_or(Extent{}),
                    .source = source.id,
                    .source_offset = slice.from - source.address};
  records::PointerFinder pointers = allocations_.pointer_finder();
  records::keep_fetch(delivery, slice.to, pointer_to<u8>(slice.to.to), settings().store_of_pass(), pointers);
  for (u64 line = 0; line < slice.to.count && slice.from != 0; ++line)
    origins_.append(slice.from + line * slice.from_pitch, slice.to.bytes, line * slice.to.pitch, delivery.origins);
  // Any launch may have written a variable or an array.
  if (source.id == 0 && (slice.from == 0 || kind_at(slice.from)))
    delivery.origins = {{0, delivery.content.size, {.kind = Origin::Kind::kLaunch, .launch = ~u64{0}}}};
  sink().put(delivery);
}

void Deliveries::after_copy(const std::vector<Slice>& slices) {
  const Request request = Request::numbered(requests_++);
  for (const Slice& slice : slices) {
    if (is_fetch(slice)) {
      if (wait_for_card()) deliver_fetch(slice, request);
      continue;
    }
    for (u64 line = 0; line < slice.to.count; ++line)
      origins_.note_copy(slice.to.to + line * slice.to.pitch, slice.from + line * slice.from_pitch, slice.to.bytes);
  }
  deliver_changes(request);
}

void Deliveries::before_write(u64 target) {
  if (target == 0) return remember_all();
  remember(allocations_.allocation_at(target).value_or(Extent{}));
}

void Deliveries::after_write() { deliver_changes(Request::numbered(requests_++)); }

}  // namespace wg::native
