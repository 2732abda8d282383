#include "in_program/native/injected/injected.h"

#include "records/capture.h"
#include "records/measured.h"
#include "records/settings.h"
#include "records/spool.h"
#include "records/spool_sink.h"

namespace wg::native {

const Library& driver() {
  static const Library library("libcuda.so.1");
  return library;
}

const records::InstrumentSettings& settings() {
  static const auto& decoded = *new records::InstrumentSettings(
      records::InstrumentSettings::decode(environment(records::kNativeVariable).value_or("")));
  return decoded;
}

records::Sink& sink() {
  static auto& spool = *new records::SpoolSink(environment(records::kSpoolVariable));
  return spool;
}

// A process can hold only one CUPTI, and PyTorch brings its own.
const Library& cupti() {
  static const Library library = [] {
    const std::string path = environment(records::kCuptiVariable).value_or("libcupti.so");
    const Library loaded(Path(path).filename(), RTLD_NOLOAD);
    const Library chosen = loaded.is_loaded() ? loaded : Library(path);
    if (chosen.is_loaded()) return chosen;
    throw Stop({"cannot load CUPTI, which --gpu native needs", text("{} is missing or does not load", path),
                text("install nvidia-cuda-cupti, or set {} to the library", records::kCuptiVariable)});
  }();
  return library;
}

void check(CUptiResult status, const char* call) {
  if (status == CUPTI_SUCCESS) return;
  const char* reason = "an unknown error";
  WG_CALL(cupti(), status, cuptiGetResultString, status, &reason);
  throw Stop({"cannot take records from the card", text("{} failed with {}", call, reason),
              "stop any other profiler, and check that CUPTI is no newer than the driver"});
}

void guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic());
  }
}

}  // namespace wg::native

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  using namespace wg;
  const records::Pass pass = native::settings().pass;
  native::guarded([&] {
    pass == records::Pass::kOutputs ? native::record_outputs()
                                    : native::record_activity(pass == records::Pass::kTimeline);
  });
  return 1;
}
