// What we write ourselves and read back, perhaps damaged or cut short: the spool and the cache.
#include "command/report/run_report.h"
#include "fuzz/target.h"
#include "records/activity.h"
#include "records/capture.h"
#include "records/coverage.h"
#include "records/finding.h"
#include "records/frames.h"
#include "records/measured.h"
#include "records/results.h"
#include "records/span.h"
#include "records/spool.h"
#include "records/standing.h"
#include "records/story.h"
#include "support/cache.h"

namespace wg::fuzz {
namespace {

template <class Record>
void unpack(std::string_view bytes) {
  const auto repacked = [](std::string_view from) {
    records::Packer packer;
    packer(records::Unpacker(from).next<Record>());
    return packer.bytes();
  };
  const std::string once = repacked(bytes);
  expect(repacked(once).size() == once.size(), "a record survives packing");
}

// The first byte chooses the kind of record.
void record(Bytes input) {
  using namespace records;
  constexpr std::array kReaders{unpack<LaunchProfile>,  unpack<LaunchStory>, unpack<Span>,
                                unpack<CapturedLaunch>, unpack<Trail>,       unpack<std::vector<MeasuredSpan>>,
                                unpack<Finding>,        unpack<ReadBack>,    unpack<CodeMap>,
                                unpack<Execution>,      unpack<Candidate>,   unpack<Delivery>,
                                unpack<Printout>,       unpack<Standing>};
  if (!input.empty()) kReaders[input[0] % kReaders.size()](as_text(input.subspan(1)));
}

void spool(Bytes input) {
  for (const char* name : {"1.records", "1.frames", "1.activity"}) write_file(scratch() / name, as_text(input));
  const std::vector<records::Record> messages = records::read_spool(scratch());
  report::render_records(messages, "program");
  for (const records::Activity& activity : records::read_activities(scratch())) report::render_progress(activity, 1);
  records::read_frames(scratch(), [](const records::Frame& frame) { frame.as<std::string>(); });
}

// The input is laid over a good entry by exclusive or, and may be longer or shorter.
void cache(Bytes input) {
  const DiskCache entries(scratch(), kMiB);
  const std::string key = content_key({"key"}), value = "what was stored";
  entries.put(key, value);
  std::string file = read_file(scratch() / key).value();
  file.resize(input.size());
  for (size_t i = 0; i < input.size(); ++i) file[i] = static_cast<char>(file[i] ^ input[i]);
  write_file(scratch() / key, file);
  expect(entries.get(key).value_or(value) == value, "a damaged entry is a miss");
}

const bool kAdded = add_targets({{"record", record}, {"spool", spool}, {"cache", cache}});

}  // namespace
}  // namespace wg::fuzz
