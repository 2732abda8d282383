// The only file that knows which instruments exist.
#include "in_program/api/instruments.h"

#include "in_program/api/cupti/instrument.h"
#include "instruments/capture/capturer.h"
#include "instruments/census/form_log.h"
#include "instruments/check/checker.h"
#include "instruments/coverage/counter.h"
#include "instruments/debug/instrument.h"
#include "instruments/nan/tracker.h"
#include "instruments/perf/event_clock.h"
#include "instruments/perf/profiler.h"
#include "instruments/trace/tracer.h"
#include "instruments/watch/watch.h"
#include "records/settings.h"
#include "support/text.h"

namespace wg::api {
namespace {

struct Listed {
  std::string_view name;
  std::unique_ptr<hooks::Instrument> (*make)(const records::InstrumentSettings& settings, records::Sink& sink);
};

constexpr std::array kListed{
    Listed{"check", check::make_checker},      Listed{"profile", perf::make_profiler},
    Listed{"trace", trace::make_tracer},       Listed{"explain", trace::make_explainer},
    Listed{"compare", capture::make_capturer}, Listed{"coverage", coverage::make_counter},
    Listed{"nan", nan::make_tracker},          Listed{"debug", debug::make_instrument},
};

struct Chosen {
  Chosen() {
    for (const auto& [name, make] : kListed) {
      if (settings.has(name)) instruments.add(make(settings, sink));
    }
    instruments.add(perf::make_event_clock());
    instruments.add(cupti::make_instrument());
    if (const std::optional<std::string> path = environment(census::kFormLogVariable))
      instruments.add(census::make_form_log(*path));
  }

  records::InstrumentSettings settings =
      records::InstrumentSettings::decode(environment(records::kInstrumentVariable).value_or(""));
  records::SpoolSink sink{environment(records::kSpoolVariable)};
  hooks::Instruments instruments;
  watch::Watch& watch = instruments.add(std::make_unique<watch::Watch>());
};

Chosen& chosen() {
  static Chosen& instance = *new Chosen;
  return instance;
}

}  // namespace

const records::InstrumentSettings& instrument_settings() { return chosen().settings; }
records::SpoolSink& sink() { return chosen().sink; }
const hooks::Instruments& instruments() { return chosen().instruments; }
watch::Watch& python_watch() { return chosen().watch; }

}  // namespace wg::api
