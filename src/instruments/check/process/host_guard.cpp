#include "instruments/check/process/host_guard.h"

#include "instruments/check/host/host_output.h"
#include "records/host_stack.h"
#include "records/spool.h"
#include "support/text.h"

namespace wg::check {
namespace {

// Each span may cost the process two of its 65,000 mappings.
constexpr size_t kMostSpans = 16384, kMostSpansOfOne = 1024;
// Every look compares these pages of each registered range that is in flight.
constexpr size_t kMostRegisteredPages = 64;

Runs only(Run run) {
  Runs runs;
  runs.append(run);
  return runs;
}

Runs without(Runs runs, const Runs& other) {
  runs.subtract(other);
  return runs;
}

Runs pages_reached_by(const Runs& bytes) {
  Runs pages;
  for (const auto [start, end] : bytes.all()) pages.append({round_down(start, kHostPage), round_up(end, kHostPage)});
  return pages;
}

// The rest of an allocation's last page is nobody's.
Runs pages_filled_by(const Runs& bytes, const Allocation& allocation) {
  Runs pages;
  for (const auto [start, end] : bytes.all()) {
    const bool is_last = end >= allocation.address + allocation.size;
    const Run filled{round_up(start, kHostPage), is_last ? round_up(end, kHostPage) : round_down(end, kHostPage)};
    if (filled.start < filled.end) pages.append(filled);
  }
  return pages;
}

// The copy engine takes a slice at a time, and 1 GiB at most. The footprint of them all comes after the first.
bool goes_on_writing(const Footprint& footprint) {
  const QueuedWork& work = *footprint.work;
  return footprint.writes && (work.depth > 1 || std::max({work.width, work.to.pitch, work.from.pitch}) > kGiB);
}

}  // namespace

void see_host_writes(Allocation& allocation) {
  if (!allocation.is_on_host || allocation.definedness.is_all_defined()) return;
  PageMap map;
  for (u64 offset = 0; offset < allocation.size; offset += kHostPage) {
    if (map.is_touched(allocation.address + offset) || map.has_failed())
      allocation.definedness.set(offset, kHostPage, {});
  }
}

HostGuard::HostGuard(const memory::AddressSpace& memory, Findings& findings, const Allocations& allocations,
                     const StreamOrder& order, IsBeingWritten is_being_written)
    : memory_(memory),
      findings_(findings),
      allocations_(allocations),
      order_(order),
      is_being_written_(std::move(is_being_written)) {}

void HostGuard::expect_host_memory() {
  if (has_host_memory_) return;
  has_host_memory_ = true;
  follow_output(Pointers::kKept);
}

bool HostGuard::is_in_flight(const Footprint& footprint) const {
  return !footprint.is_hidden_from_host && !footprint.work->talks_to_host && !order_.host_knows(*footprint.work);
}

// Sorts the pages in flight by their use. Written ones are also cut where a footprint starts, so that a touch is not
// laid to its neighbour.
std::vector<HostGuard::Span> HostGuard::plan(Guarded& guarded) const {
  const Allocation& allocation = *guarded.allocation;
  Runs read, written;
  std::set<u64> cuts;
  std::vector<u64> edges;
  for (const Footprint& footprint : allocation.footprints) {
    if (footprint.runs.empty() || !is_in_flight(footprint)) continue;
    (footprint.writes ? written : read).unite(footprint.runs);
    if (!footprint.writes) continue;
    const Run first = footprint.runs.all().front(), last = footprint.runs.all().back();
    cuts.insert(round_up(first.start, kHostPage));
    edges.push_back(first.start);
    edges.push_back(guarded.is_registered ? last.end - 1 : std::max(last.start, round_down(last.end - 1, kHostPage)));
  }
  const Runs reached = pages_reached_by(written),
             filled = guarded.is_registered ? Runs() : pages_filled_by(written, allocation);
  guarded.uniform_pages = guarded.is_registered ? Runs() : without(pages_filled_by(read, allocation), reached);
  guarded.uniform_pages.unite(filled);
  std::erase_if(edges, [&](u64 edge) { return filled.contains(edge); });
  guarded.edges.assign(edges.rbegin(), edges.rend());

  std::vector<Span> spans;
  const auto add = [&](const Runs& pages, Use use) {
    for (auto [start, end] : pages.all()) {
      for (auto cut = cuts.upper_bound(start); use == Use::kWritten && cut != cuts.end() && *cut < end; ++cut) {
        spans.push_back({start, *cut, use});
        start = *cut;
      }
      spans.push_back({start, end, use});
    }
  };
  add(without(pages_reached_by(read), reached), Use::kRead);
  add(without(reached, filled), Use::kPartlyWritten);
  add(filled, Use::kWritten);
  std::ranges::sort(spans);
  if (spans.size() > kMostSpansOfOne) spans = {{spans.front().start, spans.back().end, Use::kPartlyWritten}};
  for (size_t i = 0; i < spans.size(); ++i) {
    const bool follows_even = i != 0 && spans[i - 1].end == spans[i].start && spans[i - 1].colour == Colour::kEven;
    spans[i].colour = follows_even ? Colour::kOdd : Colour::kEven;
  }
  return spans;
}

// Other threads run meanwhile. So a span forgets its touches only when its neighbours have their final colours.
void HostGuard::apply(Guarded& guarded) {
  std::vector<Span> spans = plan(guarded);
  if (guarded.is_registered) {
    guarded.spans = std::move(spans);
    return;
  }
  span_count_ -= guarded.spans.size();
  bool is_watched = span_count_ + spans.size() <= kMostSpans;
  if (!is_watched) spans.clear();

  std::vector<Span> gone, fresh;
  std::ranges::set_difference(guarded.spans, spans, std::back_inserter(gone));
  std::ranges::set_difference(spans, guarded.spans, std::back_inserter(fresh));
  if (!fresh.empty()) see_host_writes(*guarded.allocation);
  for (const Span& span : gone) is_watched &= paint({span.start, span.end}, Colour::kNone);
  for (const Span& span : fresh) is_watched &= paint({span.start, span.end}, span.colour);
  for (const Span& span : fresh) is_watched &= forget_touches({span.start, span.end});
  if (!is_watched) {
    for (const Span& span : spans) std::ignore = paint({span.start, span.end}, Colour::kNone);
    spans.clear();
    findings_.note_incomplete(
        text("some of the host's accesses were not watched: more than {} pieces of its memory were in flight at once, "
             "or the system refused to watch one",
             kMostSpans),
        "wait for earlier copies more often; before Linux 5.18, do not lock pinned memory with mlock");
  }
  span_count_ += spans.size();
  guarded.spans = std::move(spans);
}

void HostGuard::place_watchpoints() {
  std::vector<u64> addresses;
  for (const auto& [address, guarded] : guarded_) {
    for (const u64 edge : guarded.edges) {
      if (addresses.size() == AccessSampler::kWatchpoints) return sampler_.watch(addresses);
      if (std::ranges::count(addresses, edge) == 0) addresses.push_back(edge);
    }
  }
  sampler_.watch(addresses);
}

void HostGuard::guard(const std::shared_ptr<Allocation>& allocation, const QueuedWork& work) {
  // A program that only copies has been checked too, if its host could have raced with a copy.
  if (work.kind == hooks::Operation::Kind::kCopy) records::note_launch();
  Guarded& guarded = guarded_
                         .try_emplace(allocation->address, Guarded{allocation, PageSnapshots(memory_),
                                                                   !memory_.contains(allocation->address)})
                         .first->second;
  apply(guarded);
  if (guarded.spans.empty()) return release(*allocation);

  Runs used;
  for (const Footprint& footprint : allocation->footprints) {
    if (footprint.work.get() == &work) used.unite(pages_reached_by(footprint.runs));
  }
  for (const auto [start, end] : used.all()) {
    for (u64 page = start; page < end; page += kHostPage) {
      if (guarded.is_registered && guarded.snapshots.size() >= kMostRegisteredPages && !guarded.snapshots.has(page))
        continue;
      guarded.snapshots.take(page, guarded.uniform_pages.contains(page));
    }
  }
  place_watchpoints();
}

void HostGuard::refresh() {
  if (guarded_.empty()) return;
  for (auto& [address, guarded] : guarded_) apply(guarded);
  std::erase_if(guarded_, [](const auto& entry) { return entry.second.spans.empty(); });
  place_watchpoints();
}

void HostGuard::release(const Allocation& allocation) {
  const auto entry = guarded_.extract(allocation.address);
  if (entry.empty()) return;
  if (!entry.mapped().is_registered) {
    for (const Span& span : entry.mapped().spans) std::ignore = paint({span.start, span.end}, Colour::kNone);
    span_count_ -= entry.mapped().spans.size();
  }
  place_watchpoints();
}

void HostGuard::compare(const Guarded& guarded, u64 page, Evidence& evidence) const {
  if (!guarded.snapshots.has(page)) return;
  const bool is_exact = guarded.snapshots.has_bytes(page);
  if (!is_exact && !guarded.uniform_pages.contains(page)) return;
  const Runs changes = guarded.snapshots.changes(page);
  if (changes.empty() || is_being_written_(*guarded.allocation, {page, page + kHostPage})) return;
  for (const Run& run : changes.all()) (is_exact ? evidence.changed : evidence.changed_roughly).append(run);
}

// The touches are forgotten before the bytes are compared, so that a write in between shows next time.
HostGuard::Evidence HostGuard::gather(Guarded& guarded, PageMap& map) const {
  Evidence evidence;
  if (guarded.is_registered) {
    for (const u64 page : guarded.snapshots.pages()) compare(guarded, page, evidence);
    return evidence;
  }
  Runs touched;
  for (const Span& span : guarded.spans) {
    for (u64 page = span.start; page < span.end; page += kHostPage) {
      const bool is_touched = map.is_touched(page);
      // With no page map, any page may have been touched, and only its bytes can tell.
      if (is_touched || map.has_failed()) touched.append({page, page + kHostPage});
      if (!is_touched) continue;
      if (span.use == Use::kWritten) evidence.touched_whole.append({page, page + kHostPage});
      if (span.use == Use::kPartlyWritten) evidence.touched_in_part.append({page, page + kHostPage});
    }
  }
  for (const Run& pages : touched.all()) {
    guarded.allocation->definedness.set(pages.start - guarded.allocation->address, pages.end - pages.start, {});
    std::ignore = forget_touches(pages);
    for (u64 page = pages.start; page < pages.end; page += kHostPage) compare(guarded, page, evidence);
  }
  return evidence;
}

// The best that is known of one access that races with the footprint, if there is any.
std::optional<HostGuard::Access> HostGuard::access_to(const Footprint& footprint, const Evidence& evidence,
                                                      std::span<const Sample> samples) {
  const bool can_compare = !goes_on_writing(footprint);
  for (const Sample& sample : samples) {
    if (!footprint.runs.contains(sample.address)) continue;
    // A sample does not say whether it read or wrote. A change to the word at its address does.
    const std::optional<u64> change = evidence.changed.first_shared_with(only({sample.address, sample.address + 8}));
    const bool writes = can_compare && change && footprint.runs.contains(*change);
    if (writes || footprint.writes) return Access{sample.address, writes, true, &sample};
  }
  if (can_compare) {
    if (const auto address = footprint.runs.first_shared_with(evidence.changed)) return Access{*address, true, true};
    if (const auto address = footprint.runs.first_shared_with(evidence.changed_roughly))
      return Access{*address, true, false};
  }
  if (!footprint.writes) return std::nullopt;
  if (const auto address = footprint.runs.first_shared_with(evidence.touched_whole))
    return Access{*address, false, false};
  return std::nullopt;
}

// Returns whether there was a race.
bool HostGuard::judge(Allocation& allocation, const Evidence& evidence, std::span<const Sample> samples,
                      Moment moment) {
  bool has_raced = false;
  for (Footprint& footprint : allocation.footprints) {
    const std::optional<Access> access = access_to(footprint, evidence, samples);
    if (!access || !is_in_flight(footprint)) continue;
    report(allocation, footprint, *access, moment);
    footprint.is_hidden_from_host = has_raced = true;
  }
  const auto is_explained = [&](const Run& pages) {
    return std::ranges::any_of(samples, [&](const Sample& sample) { return only(pages).contains(sample.address); });
  };
  if (!has_raced && !has_told_of_doubt_ && !std::ranges::all_of(evidence.touched_in_part.all(), is_explained)) {
    has_told_of_doubt_ = true;
    records::append(
        records::Record::Kind::kNotice,
        {"check cannot see which bytes the host read, on a page that a copy or kernel was partly writing",
         "a system call or a thread that calls no CUDA used the page, or the system allows no perf events",
         "give such buffers 4 KiB pages of their own; for perf events, set kernel.perf_event_paranoid to 2"});
  }
  return has_raced;
}

void HostGuard::look(Moment moment) {
  if (!has_host_memory_) return;
  if (moment == Moment::kInCall) sampler_.follow_this_thread();
  std::vector<Sample> samples = take_output_calls();
  if (guarded_.empty()) {
    sampler_.take(0, 0);
    return;
  }
  const u64 faults = page_faults();
  const auto is_registered = [](const auto& entry) { return entry.second.is_registered; };
  const bool leaves_no_fault = lacks_page_map_ || !samples.empty() || std::ranges::any_of(guarded_, is_registered);
  if (faults == faults_at_last_look_ && !leaves_no_fault) return;
  faults_at_last_look_ = faults;

  const Allocation& last = *guarded_.rbegin()->second.allocation;
  std::ranges::move(sampler_.take(guarded_.begin()->first, last.address + last.size), std::back_inserter(samples));
  PageMap map;
  bool has_raced = false;
  for (auto& [address, guarded] : guarded_) {
    std::vector<Sample> own;
    std::ranges::copy_if(samples, std::back_inserter(own),
                         [&](const Sample& sample) { return guarded.allocation->holds(sample.address, 1); });
    const Evidence evidence = gather(guarded, map);
    if (!evidence.empty() || !own.empty()) has_raced |= judge(*guarded.allocation, evidence, own, moment);
  }
  if (map.has_failed() && !lacks_page_map_) {
    lacks_page_map_ = true;
    records::append(records::Record::Kind::kNotice,
                    {"check cannot see the host's reads of memory in flight, only its writes",
                     "the process cannot read its own /proc/self/pagemap",
                     "check on Linux itself, with /proc mounted, and as one user throughout"});
  }
  if (has_raced) refresh();
}

void HostGuard::report(const Allocation& allocation, const Footprint& footprint, const Access& access, Moment moment) {
  const QueuedWork& work = *footprint.work;
  const std::string_view verb = access.writes ? "writes" : "reads";
  Party host{.action = text("the host {} it{}", verb, moment == Moment::kAtExit ? " before the program exits" : "")};
  u64 host_place = ~u64{0};
  if (moment == Moment::kInCall) {
    const StackId call = findings_.capture_stack();
    host = findings_.host_party(text("the host {} it before this call", verb), call);
    host_place = call;
  }
  // A sample has no Python stack, and the call after it has.
  std::vector<Party> history = allocations_.history_of(allocation);
  if (access.sample != nullptr && std::ranges::none_of(host.stack, &records::HostFrame::is_python)) {
    host_place = access.sample->calls.front();
    if (!host.stack.empty()) history.push_back({.action = "the host's access came before", .stack = host.stack});
    host = {.action = text("the host {} it", verb), .stack = records::frames_of({access.sample->calls})};
  }
  const u64 work_place = footprint.site != nullptr ? address_of(footprint.site) : work.stack;
  if (!findings_.is_new(FindingKind::kStreamRace, work_place, host_place)) return;
  findings_.report({FindingKind::kStreamRace,
                    text("the host {} {}{}, which work in {} may still be {}", verb, access.is_exact ? "" : "near ",
                         Allocations::describe(allocation, access.address), work.stream_name(),
                         footprint.writes ? "writing" : "reading"),
                    text("synchronise with {} first, or with an event recorded there after that work",
                         work.is_in_graph ? "the graph's stream" : work.stream_name()),
                    {order_.party_of(footprint, access.address), std::move(host)},
                    std::move(history)});
}

}  // namespace wg::check
