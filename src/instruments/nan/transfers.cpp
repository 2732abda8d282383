#include "instruments/nan/transfers.h"

#include <cstring>

#include "machine/hooks/stand_in.h"
#include "support/frameworks.h"

namespace wg::nan {
namespace {

class CopyTracker final : public hooks::TransferWatcher {
 public:
  CopyTracker(Process& process, const Work& work)
      : process_(process), spot_{&work}, conduct_(process.ledger.begin(false)) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  void copied(u64 to, u64 from, u64 bytes) override {
    Ledger& ledger = process_.ledger;
    std::vector<Ledger::Found> found;
    if (from != 0) ledger.load(from, bytes, conduct_, found);
    ledger.erase(to, bytes, conduct_);
    const bool is_for_host = !found.empty() && process_.memory.is_on_host(to);
    for (const auto& [offset, mark] : found) {
      is_for_host ? ledger.deliver_to_host(mark, spot_, "takes it to the host", conduct_)
                  : ledger.put(to + offset, mark, spot_, conduct_);
    }
  }

  void ended() override { process_.ledger.end(conduct_); }

 private:
  Process& process_;
  Spot spot_;
  Conduct conduct_;
};

std::optional<Format> format_named(std::string_view type) {
  constexpr auto kFormats = std::to_array<std::pair<std::string_view, Format>>({{"f64", sm::kFp64},
                                                                                {"f32", sm::kFp32},
                                                                                {"f16", sm::kFp16},
                                                                                {"bf16", sm::kBf16},
                                                                                {"e4m3", sm::kE4m3},
                                                                                {"e5m2", sm::kE5m2}});
  const auto* found = std::ranges::find(kFormats, type, [](const auto& entry) { return entry.first; });
  return found != kFormats.end() ? std::optional(found->second) : std::nullopt;
}

// Nothing says which inputs a result depends on, so each is taken to depend on all.
class StandInTracker final : public hooks::TransferWatcher {
 public:
  StandInTracker(Process& process, const Work& work, bool is_exchange)
      : process_(process), spot_{&work}, is_exchange_(is_exchange), conduct_(process.ledger.begin(false)) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  void stand_in_reached(const hooks::Lines& lines) override {
    // Tiles read the same lines again and again.
    if (!reached_.insert({lines.written, lines.address, lines.bytes, lines.count, lines.pitch}).second) return;
    if (lines.written)
      return written_.push_back({lines.address, lines.bytes, lines.count, lines.pitch, format_named(lines.type)});
    read({lines.address, lines.bytes, lines.count, lines.pitch, format_named(lines.type)});
  }

  void stand_in_booked(bool is_complete, const hooks::Booking& /*booking*/) override {
    for (const Region& region : is_complete ? written_ : std::vector<Region>()) mark_results(region);
    process_.ledger.end(conduct_);
  }

 private:
  struct Region {
    u64 address = 0, bytes = 0, count = 0, pitch = 0;
    std::optional<Format> format;
  };

  // Calls `visit(address, data)` for each line that the GPU can reach.
  void for_each_line(const Region& region, const auto& visit) const {
    for (u64 line = 0; line < (region.pitch == 0 ? 1 : region.count); ++line) {
      const u64 address = region.address + line * region.pitch;
      const u8* data = process_.memory.translate(address, region.bytes);
      if (data == nullptr) return;
      visit(address, data);
    }
  }

  // The bits of the number that is furthest from zero. A NaN is further than an infinity.
  template <class Bits>
  static u64 largest_of(const u8* data, u64 bytes) {
    constexpr auto kMagnitude = static_cast<Bits>(low_mask(8 * sizeof(Bits) - 1));
    Bits largest = 0;
    for (u64 at = 0; at + sizeof(Bits) <= bytes; at += sizeof(Bits))
      largest = std::max<Bits>(largest, load<Bits>(data + at) & kMagnitude);
    return largest;
  }

  static double largest_in(const u8* data, u64 bytes, Format format) {
    if (format == sm::kFp64) return sm::as_double(largest_of<u64>(data, bytes));
    const auto largest = format.width() == 32   ? largest_of<u32>
                         : format.width() == 16 ? largest_of<u16>
                                                : largest_of<u8>;
    return sm::widen(format, largest(data, bytes));
  }

  void read(const Region& region) {
    std::vector<Ledger::Found> found;
    for_each_line(region, [&](u64 address, const u8* data) {
      const double largest = region.format ? largest_in(data, region.bytes, *region.format) : 0;
      worst_.keep_worse(Input(largest));
      if (std::isfinite(largest)) return;
      found.clear();
      process_.ledger.load(address, region.bytes, conduct_, found);
      for (const auto& [offset, mark] : found) worst_.keep_worse(Input(mark->result, mark));
    });
  }

  // Another rank's NaN is reported there. Nor does a NaN come of small numbers but by a division: a scalar of the
  // host's has brought it in.
  bool can_make(double result, Format format) const {
    if (is_exchange_ || !is_made_anew(result, worst_)) return false;
    const bool may_overflow = worst_.value * worst_.value > std::sqrt(sm::widen(format, format.largest()));
    return may_overflow || mentions(spot_.work->name, {"cusolver", "sv", "sm", "SpS", "getr", "matinv", "gels"});
  }

  void mark_results(const Region& region) {
    for_each_line(region, [&](u64 address, const u8* data) {
      process_.ledger.erase(address, region.bytes, conduct_);
      if (!region.format || std::isfinite(largest_in(data, region.bytes, *region.format))) return;
      const Format format = *region.format;
      const u32 size = format.width() / 8;
      for (u64 at = 0; at + size <= region.bytes; at += size) {
        u64 bits = 0;
        std::memcpy(&bits, data + at, size);
        if (format.is_finite(bits)) continue;
        if (const Mark mark = mark_of(sm::widen(format, bits), format))
          process_.ledger.put(address + at + size - 1, mark, spot_, conduct_);
      }
    });
  }

  Mark mark_of(double result, Format format) {
    if (!can_make(result, format)) return passed_on(result, worst_);
    Mark& made = std::isnan(result) ? made_nan_ : made_infinity_;
    if (made == nullptr)
      made = process_.make_mark(spot_, {"a result of inputs as large as {}", {std::abs(worst_.value)}}, result, format,
                                worst_);
    return made;
  }

  Process& process_;
  Spot spot_;
  bool is_exchange_;
  Conduct conduct_;

  std::set<std::tuple<bool, u64, u64, u64, u64>> reached_;
  std::vector<Region> written_;
  Input worst_;
  Mark made_nan_, made_infinity_;
};

}  // namespace

std::unique_ptr<hooks::TransferWatcher> track_copy(Process& process, const Work& work) {
  return std::make_unique<CopyTracker>(process, work);
}

std::unique_ptr<hooks::TransferWatcher> track_stand_in(Process& process, const Work& work, bool is_exchange) {
  return std::make_unique<StandInTracker>(process, work, is_exchange);
}

}  // namespace wg::nan
