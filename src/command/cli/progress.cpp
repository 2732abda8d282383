#include "command/cli/progress.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "command/report/run_report.h"
#include "records/activity.h"
#include "support/current_work.h"
#include "support/own_thread.h"

namespace wg::cli {
namespace {

using std::chrono::steady_clock;

double seconds_since(steady_clock::time_point moment) {
  return std::chrono::duration<double>(steady_clock::now() - moment).count();
}

void show_own_work(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kStep{250};
  isolate_thread();
  PassingLine line(PassingLine::Place::kAtCursor);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const steady_clock::time_point start = steady_clock::now();
  while (!sleeper.wait_for(lock, stop, kStep, [&] { return stop.stop_requested(); })) {
    if (const double seconds = seconds_since(start); seconds >= 1)
      line.show(text("warpglass: ({:.0f} s) {}", seconds, current_work()));
  }
}

// Runs the thread while nothing holds it back. Only the main thread uses it.
class Ticker {
 public:
  void hold() {
    ++holds_;
    thread_ = {};
  }

  void let_go() {
    if (--holds_ != 0 || !is_on_terminal()) return;
    try {
      thread_ = std::jthread(show_own_work);
    } catch (const std::system_error&) {  // The host allows no more threads, and the work goes on unseen.
    }
  }

 private:
  u32 holds_ = 1;  // The first is the lack of an OwnProgress.
  std::jthread thread_;
};

Ticker ticker;

}  // namespace

void ProgramProgress::update() {
  if (!is_on_terminal()) return;
  const std::vector<records::Activity> running = records::read_activities(spool_);
  const records::Pace pace = records::read_pace(spool_);
  const Moment now = steady_clock::now();
  const u64 launch = running.empty() ? 0 : running.front().launch;
  if (launch_ != launch) launch_since_ = now;
  launch_ = launch;
  const bool was_resting = seconds_since(last_busy_) > 1;
  if (operations_ != pace.operations || !pace.latest.empty()) last_busy_ = now;
  operations_ = pace.operations;
  if (was_resting) busy_since_ = now;

  if (launch != 0 && seconds_since(launch_since_) >= 1) {
    line_.show(report::render_progress(running.front(), seconds_since(launch_since_)));
  } else if (seconds_since(busy_since_) >= 2) {
    line_.show(report::render_progress(pace, seconds_since(busy_since_)));
  } else {
    line_.clear();
  }
}

OwnProgress::OwnProgress() { ticker.let_go(); }
OwnProgress::~OwnProgress() { ticker.hold(); }
OwnProgress::Pause::Pause() { ticker.hold(); }
OwnProgress::Pause::~Pause() { ticker.let_go(); }

}  // namespace wg::cli
