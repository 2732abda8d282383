#include "command/compare/results.h"

#include <algorithm>
#include <ranges>

#include "command/compare/kept_buffer.h"
#include "support/text.h"

namespace wg::compare {
namespace {

using records::BufferUse;

// The bytes of a result from `begin` to `end`, of which the first goes to `to`.
struct Piece {
  const Result* result;
  u64 begin, end, to;

  u64 moved(u64 offset) const { return offset - begin + to; }
};

// What a piece did not write is kept too, unless an earlier one wrote it: the other program may write that value.
void paint(const Path& store, const Piece& piece, u64 offset, std::span<u8> bytes, std::span<u8> written) {
  const u64 first = std::max(offset, piece.to), last = std::min(offset + bytes.size(), piece.moved(piece.end));
  if (first >= last) return;
  const u64 from = first - piece.to + piece.begin, loaded = round_down(from, 8);
  KeptBuffer kept(store, &piece.result->content);
  kept.load(loaded, round_up(from + last - first, 8) - loaded);
  for (u64 index = 0; index < last - first; ++index) {
    const u64 source = from - loaded + index, target = first - offset + index;
    const bool is_written = bit(kept.written[source / 8], source % 8);
    if (is_written || !bit(written[target / 8], target % 8)) bytes[target] = kept.bytes[source];
    if (is_written) written[target / 8] |= 1U << target % 8;
  }
}

std::vector<records::Pointer> pointers_of(const std::vector<Piece>& pieces) {
  std::multimap<u64, records::Pointer> by_place;
  for (const Piece& piece : pieces) {
    for (const records::Pointer& pointer : piece.result->content.pointers) by_place.erase(piece.moved(pointer.at));
    for (records::Pointer pointer : piece.result->content.pointers) {
      pointer.at = piece.moved(pointer.at);
      if (pointer.at % 8 == 0) by_place.emplace(pointer.at, pointer);
    }
  }
  const auto pointers = by_place | std::views::values;
  return {pointers.begin(), pointers.end()};
}

// `whole` has the address and the size of its content.
std::shared_ptr<const Result> assembled(Result whole, const std::vector<Piece>& pieces, const Path& store) {
  BufferUse& content = whole.content;
  content.written_begin = content.size;
  RangeMap<records::Origin> origins;
  for (const Piece& piece : pieces) {
    const Result& part = *piece.result;
    content.written_begin = std::min(content.written_begin, piece.moved(part.content.written_begin));
    content.written_end = std::max(content.written_end, piece.moved(part.content.written_end));
    for (const auto& [begin, end, origin] : part.origins) origins.assign(piece.moved(begin), piece.moved(end), origin);
  }
  whole.origins = origins.within(0, content.size);
  const auto read = [&](u64 offset, std::span<u8> bytes, std::span<u8> written) {
    std::ranges::fill(bytes, 0);
    std::ranges::fill(written, 0);
    for (const Piece& piece : pieces) paint(store, piece, offset, bytes, written);
  };
  records::keep_output(content, read, store);
  content.pointers = pointers_of(pieces);
  return std::make_shared<const Result>(std::move(whole));
}

// A loop writes the same bytes again and again, and only its last round shows.
Results without_hidden(const Results& parts) {
  std::set<std::tuple<u64, u64, std::string>> masks;
  Results shown;
  for (const std::shared_ptr<const Result>& part : parts | std::views::reverse) {
    if (masks.emplace(part->content.address, part->content.kept_begin, part->content.mask).second)
      shown.push_back(part);
  }
  std::ranges::reverse(shown);
  return shown;
}

// The writes in place to one allocation, in the order in which they ran.
class Versions {
 public:
  void add(std::shared_ptr<const Result> write, const Path& store, Results& results) {
    if (!writes_.empty() && is_readable_before(*writes_.back(), *write)) {
      for (; readable_ < writes_.size(); ++readable_) {
        for (const auto& [begin, end] : writes_[readable_]->lines) readable_bytes_.assign(begin, end, true);
      }
    }
    if (!readable_bytes_.within(write->start(), write->start() + write->span()).empty()) {
      const auto rest = writes_.begin() + static_cast<std::ptrdiff_t>(readable_);
      results.push_back(overlaid({writes_.begin(), rest}, store));
      writes_.erase(writes_.begin(), rest);
      readable_ = 0;
      readable_bytes_ = {};
    }
    writes_.push_back(std::move(write));
  }

  std::shared_ptr<const Result> last(const Path& store) const { return overlaid(writes_, store); }

 private:
  static bool is_readable_before(const Result& earlier, const Result& later) {
    return earlier.is_read && (earlier.thread() != later.thread() || earlier.request.waits != later.request.waits);
  }

  Results writes_;
  size_t readable_ = 0;  // The host may have read what so many of them left.
  RangeMap<bool> readable_bytes_;
};

}  // namespace

std::array<u32, 3> Result::thread() const { return thread_of(request, process); }

const records::Origin* Result::origin_at(u64 offset) const {
  const auto found = std::ranges::upper_bound(origins, offset, {}, &records::OriginRange::end);
  return found != origins.end() && found->begin <= offset ? &found->value : nullptr;
}

std::string Result::name() const {
  if (!is_in_place) return parts == 1 ? text("fetch {}", fetch) : text("{} fetches from fetch {} on", parts, fetch);
  return text("{} allocation {}", place.kind == records::Extent::Kind::kManaged ? "managed" : "pinned", place.id);
}

std::shared_ptr<const Result> overlaid(const Results& parts, const Path& store) {
  if (parts.size() == 1) return parts.front();
  const auto by_request = [](const auto& part) { return std::pair(part->thread(), part->request.number); };
  const Result& lowest = *std::ranges::min(parts, {}, [](const auto& part) { return part->start(); });
  // Memory that is written in place is ready with its last part.
  const Result& leader =
      lowest.is_in_place ? *std::ranges::max(parts, {}, by_request) : *std::ranges::min(parts, {}, by_request);
  Result whole;
  whole.request = leader.request;
  whole.process = leader.process;
  whole.fetch = leader.fetch;
  whole.is_in_place = lowest.is_in_place;
  whole.place = lowest.place;
  whole.source = lowest.source;
  whole.source_offset = lowest.source_offset;
  whole.is_read = std::ranges::any_of(parts, &Result::is_read);
  whole.parts = parts.size();
  whole.content = {.address = lowest.content.address, .is_fetched = true};

  RangeMap<bool> lines;
  std::vector<Piece> pieces;
  const Results shown = without_hidden(parts);
  for (const std::shared_ptr<const Result>& part : shown) {
    const BufferUse& content = part->content;
    const u64 shift = content.address - whole.content.address;
    pieces.push_back({part.get(), content.kept_begin, content.kept_end, shift + content.kept_begin});
    whole.content.size = std::max(whole.content.size, shift + content.size);
    if (!content.is_fetched && content.kept_end - content.kept_begin == content.size) whole.content.is_fetched = false;
    for (const auto& [begin, end] : part->lines) lines.assign(begin, end, true);
  }
  for (const auto& line : lines.within(0, ~u64{0})) whole.lines.push_back({line.begin, line.end});
  return assembled(std::move(whole), pieces, store);
}

std::shared_ptr<const Result> concatenated(const Results& parts, const Path& store) {
  Result whole;
  whole.parts = parts.size();
  whole.content.is_fetched = true;
  std::vector<Piece> pieces;
  for (const std::shared_ptr<const Result>& part : parts) {
    pieces.push_back({part.get(), part->content.written_begin, part->content.written_end, whole.content.size});
    whole.content.size += part->span();
  }
  return assembled(std::move(whole), pieces, store);
}

Results results_of(const Run& run, const Path& store) {
  Results results;
  std::map<std::pair<u32, u64>, Versions> versions;
  for (const Delivery& delivery : run.deliveries) {
    const bool is_unread = run.unread.contains({delivery.process, delivery.request.number, delivery.place.id});
    auto result = std::make_shared<const Result>(Result{delivery, !is_unread});
    if (delivery.is_in_place) {
      versions[{delivery.process, delivery.place.id}].add(std::move(result), store, results);
    } else {
      results.push_back(std::move(result));
    }
  }
  for (const Versions& own : versions | std::views::values) results.push_back(own.last(store));
  std::ranges::stable_sort(results, {}, [](const auto& result) {
    return std::tuple(result->thread()[0], result->process, result->request.number, result->place.id);
  });
  return results;
}

}  // namespace wg::compare
