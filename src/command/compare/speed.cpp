#include "command/compare/speed.h"

#include <algorithm>

#include "code/listing/names.h"
#include "support/diagnostic.h"
#include "support/names.h"

namespace wg::compare {
namespace {

using TimeOf = std::function<double(const Launch::Repeat&)>;

// A later repeat finds warmer caches, so both sides take the same number, whatever their loops' lengths.
double time_of(const ComparedLaunch& pair, size_t side, const TimeOf& time) {
  std::vector<double> times(std::min(pair.launches[0]->repeats.size(), pair.launches[1]->repeats.size()));
  std::ranges::transform(std::span(pair.launches[side]->repeats).first(times.size()), times.begin(), time);
  return median(times);
}

double time_alone(const Launch& launch, const TimeOf& time) {
  std::vector<double> times(launch.repeats.size());
  std::ranges::transform(launch.repeats, times.begin(), time);
  return median(times);
}

void add_work(KernelSpeed::Work& work, const Launch& launch, double time) {
  work = {work.nanoseconds + time, work.instructions + launch.instructions, work.sectors + launch.sectors,
          work.wavefronts + launch.wavefronts, std::max(work.registers, launch.registers)};
}

// Gives each pair of launches its kernel's index.
std::vector<size_t> group_by_kernel(const Equality& equality, Speed& speed) {
  std::map<std::string, size_t> by_name;
  std::vector<size_t> kernels;
  for (size_t index = 0; index < equality.launches.size(); ++index) {
    const auto [entry, is_new] = by_name.try_emplace(equality.launches[index].kernel_name(), by_name.size());
    if (is_new) speed.kernels.push_back({entry->first, index});
    ++speed.kernels[entry->second].launches;
    kernels.push_back(entry->second);
  }
  speed.total.launches = kernels.size();
  return kernels;
}

// The same work, on the same GPU, by much the same instructions.
bool are_twins(const ComparedLaunch& pair) {
  const auto is_near = [&](u64 records::CapturedLaunch::*count) {
    const auto [least, most] = std::minmax(pair.launches[0]->*count, pair.launches[1]->*count);
    return 2 * most <= 3 * least;
  };
  return pair.launches[0]->gpu == pair.launches[1]->gpu && pair.have_one_shape() && is_near(&Launch::instructions) &&
         is_near(&Launch::sectors) && is_near(&Launch::wavefronts);
}

void sort_by_time(Speed& speed) {
  std::ranges::stable_sort(speed.kernels, std::greater<>(),
                           [](const KernelSpeed& kernel) { return kernel.work[0].nanoseconds; });
}

// One run's time for each pair of launches, and then for each launch that has no partner.
std::vector<double> run_once(Program& program, const Equality& equality, size_t side, records::Conditions& conditions) {
  std::map<std::pair<u32, u64>, records::MeasuredSpan> launches;
  double jit = 0;
  for (const records::MeasuredSpan& span : records::read_measured(program.run(records::Pass::kTimes))) {
    if (span.kind == records::MeasuredSpan::Kind::kKernel) launches[{span.process, span.number}] = span;
    if (span.kind == records::MeasuredSpan::Kind::kJit) jit += span.nanoseconds();
  }
  conditions.jit_nanoseconds[side] = std::max(conditions.jit_nanoseconds[side], jit);
  const auto measured = [&](const Launch& launch) {
    return [&](const Launch::Repeat& repeat) {
      const auto found = launches.find({repeat.process, repeat.number});
      if (found != launches.end() && found->second.name == launch.kernel && found->second.nanoseconds() > 0)
        return found->second.nanoseconds();
      throw BadInput({text("cannot time {} ({})", kSideNames[side], program.description()),
                      text("when it ran again, its launch {} was not of {}", repeat.number,
                           shortened(listing::name_of(launch.kernel))),
                      "make it launch the same kernels in every run, and end by returning from main"});
    };
  };
  std::vector<double> times;
  times.reserve(equality.launches.size() + equality.unpaired[side].size());
  for (const ComparedLaunch& pair : equality.launches)
    times.push_back(time_of(pair, side, measured(*pair.launches[side])));
  for (const Launch* launch : equality.unpaired[side]) times.push_back(time_alone(*launch, measured(*launch)));
  return times;
}

}  // namespace

Speed predict_speed(const Equality& equality) {
  Speed speed;
  const std::vector<size_t> kernels = group_by_kernel(equality, speed);
  for (size_t index = 0; index < kernels.size(); ++index) {
    const ComparedLaunch& pair = equality.launches[index];
    for (KernelSpeed* sum : {&speed.kernels[kernels[index]], &speed.total}) {
      if (pair.launches[0]->nanoseconds > equality.launches[sum->longest_launch].launches[0]->nanoseconds)
        sum->longest_launch = index;
      for (const size_t side : kSides) {
        const Launch& launch = *pair.launches[side];
        const double time = time_of(pair, side, &Launch::Repeat::nanoseconds);
        add_work(sum->work[side], launch, time);
        sum->error += time * (are_twins(pair) ? kTwinError : kStrangerError);
      }
    }
  }
  for (const size_t side : kSides) {
    for (const Launch* launch : equality.unpaired[side]) {
      const double time = time_alone(*launch, &Launch::Repeat::nanoseconds);
      add_work(speed.total.work[side], *launch, time);
      speed.total.error += time * kStrangerError;
    }
  }
  const auto judge = [](KernelSpeed& kernel) {
    kernel.error /= kernel.work[0].nanoseconds + kernel.work[1].nanoseconds;
    kernel.gap = predicted_gap(kernel.work[0].nanoseconds, kernel.work[1].nanoseconds, kernel.error);
  };
  std::ranges::for_each(speed.kernels, judge);
  speed.lacks_times = equality.runs[0]->stand_ins != equality.runs[1]->stand_ins ||
                      std::min(speed.total.work[0].nanoseconds, speed.total.work[1].nanoseconds) == 0;
  if (speed.lacks_times) {
    speed.total.error = 0;
  } else {
    judge(speed.total);
  }
  sort_by_time(speed);
  return speed;
}

Speed measure_speed(const Both<Program*>& programs, const Equality& equality, Bench& bench, u32 rounds) {
  Speed speed;
  const std::vector<size_t> kernels = group_by_kernel(equality, speed);
  for (KernelSpeed& kernel : speed.kernels) kernel.rounds.resize(rounds);
  speed.total.rounds.resize(rounds);
  records::Conditions conditions;
  bench.warm_up();

  constexpr std::array kRuns{&Round::a, &Round::b, &Round::control};
  for (u32 round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < kRuns.size(); ++turn) {
      // Each run takes each place in turn, so that drift favours none.
      double Round::*const run = kRuns[(round + turn) % kRuns.size()];
      const size_t side = run == &Round::b ? 1 : 0;
      const std::vector<double> times = run_once(*programs[side], equality, side, conditions);
      bench.observe(conditions);
      for (size_t index = 0; index < times.size(); ++index) {
        if (index < kernels.size()) speed.kernels[kernels[index]].rounds[round].*run += times[index];
        speed.total.rounds[round].*run += times[index];
      }
    }
  }
  const auto judge = [](KernelSpeed& kernel) {
    kernel.measured = judge_rounds(kernel.rounds);
    kernel.gap = kernel.measured.gap;
    kernel.work = {{{kernel.measured.a}, {kernel.measured.b}}};
  };
  std::ranges::for_each(speed.kernels, judge);
  judge(speed.total);
  sort_by_time(speed);
  speed.conditions = conditions;
  return speed;
}

}  // namespace wg::compare
