#include "command/compare/explanation.h"

#include <algorithm>

#include "command/compare/parting.h"
#include "records/frames.h"
#include "support/diagnostic.h"

namespace wg::compare {
namespace {

constexpr size_t kMostSteps = 6;

// The launch that carries the kernel's cubin and its counts.
const Launch* first_of_kernel(const Run& run, const Launch& launch) {
  const auto found = std::ranges::find_if(
      run.launches, [&](const Launch& each) { return each.kernel == launch.kernel && !each.cubin.empty(); });
  return found == run.launches.end() ? nullptr : &*found;
}

std::optional<Both<KernelCode>> codes_of(const Both<Program*>& programs, const Equality& equality,
                                         const ComparedLaunch& launch) {
  std::vector<KernelCode> codes;
  for (const size_t side : kSides) {
    const Launch* first = first_of_kernel(*equality.runs[side], *launch.launches[side]);
    if (first == nullptr) return std::nullopt;
    std::vector<std::string> files = programs[side]->command();
    files.push_back(first->executable);
    std::shared_ptr<const binary::Cubin>& cubin = equality.cubins[side][first->cubin];
    if (!cubin) cubin = std::make_shared<binary::Cubin>(records::read_blob(equality.spools[side], first->cubin));
    codes.emplace_back(cubin, first->kernel, files);
  }
  return Both<KernelCode>{std::move(codes[0]), std::move(codes[1])};
}

std::string place_of(const Step& step) {
  if (step.source.line == 0) return text("offset {:#06x}", step.offset);
  const std::string place = text("{}:{}", Path(step.source.file).filename().string(), step.source.line);
  constexpr size_t kLongestQuoted = 80;
  return step.source.text.empty() || step.source.text.size() > kLongestQuoted
             ? place
             : text("{} ({})", place, step.source.text);
}

class Inquiry {
 public:
  Inquiry(const Both<Program*>& programs, const Equality& equality, Explanation start)
      : programs_(programs),
        equality_(equality),
        result_(std::move(start)),
        launch_(equality.launches[result_.launch]),
        buffer_(launch_.buffers[result_.buffer]),
        codes_(codes_of(programs, equality, launch_)) {}

  Explanation run() {
    if (!blames_circumstances()) blame_arithmetic();
    return result_;
  }

 private:
  void conclude(std::string_view kind, std::string summary, std::string remedy, std::vector<std::string> flags = {}) {
    result_.kind = kind;
    result_.summary = std::move(summary);
    result_.remedy = std::move(remedy);
    result_.flags = std::move(flags);
  }

  std::string shapes() const {
    const auto shape = [&](size_t side) {
      return text("{} blocks of {}", to_string(launch_.launches[side]->grid), to_string(launch_.launches[side]->block));
    };
    return text("A launches {}, and B {}", shape(0), shape(1));
  }

  void give_up(const std::string& reason, std::string remedy = "") {
    std::string summary = text("The cause is not established: {}.", reason);
    if (!launch_.have_one_shape()) summary += text(" The launch shape is a suspect: {}.", shapes());
    if (launch_.inputs.verdict == InputCheck::Verdict::kUnknown)
      summary += text(" The inputs may differ: {}.", launch_.inputs.detail);
    conclude("not-established", summary, std::move(remedy));
  }

  // The causes that need no look at the arithmetic.
  bool blames_circumstances() {
    const auto& [a, b] = result_.element.bits;
    const bool adds_atomically =
        std::ranges::any_of(buffer_.uses, [](const auto* use) { return use != nullptr && use->has_float_atomics; });
    const bool is_unstable = buffer_.is_schedule_dependent[0] || buffer_.is_schedule_dependent[1];
    if (launch_.inputs.verdict == InputCheck::Verdict::kDiffer) {
      const Both<u64> counts{equality_.runs[0]->count, equality_.runs[1]->count};
      conclude(
          "different-inputs", text("Different inputs: {}.", launch_.inputs.detail),
          counts[0] == counts[1]
              ? "Give both the same arguments, data and seeds."
              : text("A makes {} launches and B {}. If a warm-up updates its data in place, restore the data after it.",
                     counts[0], counts[1]));
    } else if (is_unstable && adds_atomically) {
      conclude("sum-order",
               "The order of a sum: floating-point atomics add in the order in which threads arrive, so the buffer is "
               "schedule-dependent.",
               "No flag helps. Add partial sums in a fixed order, or compare with --rtol.");
    } else if (is_unstable) {
      conclude("schedule",
               "The buffer is schedule-dependent: one build alone changes it when its threads run in another order.",
               "If the order should not matter, look for a race with warpglass check.");
    } else if (!a || !b) {
      const std::string fact = text("only {} writes this element", kSideNames[a ? 0 : 1]);
      if (launch_.have_one_shape()) {
        conclude("unwritten", text("They write different elements: {}.", fact),
                 "Check the bounds and the sizes of the buffers.");
      } else {
        conclude("launch-shape", text("The launch shape: {}, and {}.", shapes(), fact),
                 "Check that each grid covers the data.");
      }
    } else if (!codes_) {
      give_up("a real card does not show its arithmetic", "Compare them on a simulated GPU, without --gpu native.");
    }
    return !result_.summary.empty();
  }

  // One run finds the block that writes the element, and another notes what that block computes.
  std::optional<records::Trail> follow(size_t side) const {
    records::Focus focus{launch_.launches[side]->number,
                         buffer_.uses[side]->address + result_.element.index * records::size_of(buffer_.element.type)};
    std::vector<records::Trail> trails = read_trails(programs_[side]->run(records::Pass::kLocate, focus));
    if (trails.size() != 1) return std::nullopt;
    focus.block = trails[0].block;
    trails = read_trails(programs_[side]->run(records::Pass::kFollow, focus));
    return trails.size() == 1 ? std::optional(std::move(trails[0])) : std::nullopt;
  }

  static Step step_of(const records::Trail& trail, const KernelCode& code, u32 node) {
    const records::Flop& operation = trail.operations[node];
    const records::FlopSite& site = trail.sites[operation.site];
    return {site.text,        site.offset,
            operation.thread, code.source_of(site),
            operation.type,   {operation.in.begin(), operation.in.begin() + operation.inputs},
            operation.out};
  }

  void blame_arithmetic() {
    Both<records::Trail> trails;
    for (const size_t side : kSides) {
      std::optional<records::Trail> trail = follow(side);
      if (!trail)
        return give_up(text("when {} ran again, no single launch wrote that element", kSideNames[side]),
                       "Make its runs repeatable, in one process.");
      trails[side] = std::move(*trail);
    }
    if (!codes_) return;
    const auto value = [&](size_t side) {
      return static_cast<double>(records::value_of(buffer_.element.type, result_.element.bits[side].value_or(0)));
    };
    const std::optional<Parting> parting =
        find_parting(trails, records::is_float(buffer_.element.type) ? std::optional(Both<double>{value(0), value(1)})
                                                                     : std::nullopt);

    std::vector<Explanation::Route>& routes = result_.routes;
    for (const size_t side : kSides) {
      const Launch& launch = *launch_.launches[side];
      routes.push_back({launch.grid.position(trails[side].block), launch.block.position(trails[side].thread)});
      if (!parting) continue;
      const std::vector<u32>& steps = parting->steps[side];
      routes[side].earlier_steps = steps.size() - std::min(steps.size(), kMostSteps);
      for (const u32 node : std::span(steps).subspan(routes[side].earlier_steps))
        routes[side].steps.push_back(step_of(trails[side], (*codes_)[side], node));
    }
    if (parting && parting->kind != Parting::Kind::kUnexplained)
      return name_cause(*parting, trails[parting->side], (*codes_)[parting->side]);
    if (!launch_.have_one_shape() && launch_.inputs.verdict == InputCheck::Verdict::kEqual &&
        (*codes_)[0].machine_code() == (*codes_)[1].machine_code())
      return conclude("launch-shape",
                      text("The launch shape: the machine code and the inputs are the same, but {}.", shapes()),
                      "Launch both with one shape.");
    if (trails[0].truncated || trails[1].truncated)
      return give_up("the block does more arithmetic than can be kept", "Try a smaller problem.");
    give_up(parting ? "their values part at the instructions shown, in a way that is none of the usual causes"
                    : "their floating-point operations agree, so look at integer arithmetic, indexing or tensor cores");
  }

  void name_cause(const Parting& parting, const records::Trail& trail, const KernelCode& code) {
    const Step culprit = step_of(trail, code, parting.culprit);
    const std::string_view one = kSideNames[parting.side], other = kSideNames[1 - parting.side];
    const std::string place = place_of(culprit);
    using enum Parting::Kind;
    switch (parting.kind) {
      case kFusion:
        return name_fusion(parting, culprit, code.ptx_of(trail.sites[trail.operations[parting.culprit].site]));
      case kDivision:
        return conclude("approximate-function",
                        text("An approximate function: {} divides by an approximate reciprocal at {}, where {} rounds "
                             "the quotient correctly.",
                             one, place, other),
                        "Build both with -prec-div=true, without --use_fast_math and __fdividef.", {"-prec-div=true"});
      case kFunction:
        if (culprit.instruction.find("SQ") != std::string::npos) {
          return conclude(
              "approximate-function",
              text("An approximate function: {} takes an approximate square root at {}, where {} refines it.", one,
                   place, other),
              "Build both with -prec-sqrt=true and without --use_fast_math.", {"-prec-sqrt=true"});
        }
        return conclude(
            "approximate-function",
            text("An approximate function: {} takes the result of {} as it is at {}, where {} computes the function in "
                 "full.",
                 one, culprit.instruction, place, other),
            text("Build {} without --use_fast_math, and call functions such as sinf in place of __sinf.", one));
      case kFlush:
        return conclude(
            "flush-to-zero",
            text("Flushing: {} flushes a subnormal number to zero at {}, and {} keeps it.", one, place, other),
            "Build both with -ftz=false; --use_fast_math turns flushing on.", {"-ftz=false"});
      case kPrecision:
        return conclude("precision",
                        text("Precision: {} computes in {} at {}, and {} in a wider type.", one,
                             records::name_of(culprit.type), place, other),
                        "No flag helps. Use one type in both; a literal without an f is a double.");
      case kRounding:
        return conclude(
            "rounding-mode",
            text("The rounding mode: {} rounds in one direction at {}, and {} to the nearest.", one, place, other),
            "No flag helps. Call the same intrinsic in both.");
      default:
        if (!launch_.have_one_shape()) {
          return conclude("launch-shape",
                          text("The launch shape changes the order of a sum at {}: {}.", place, shapes()),
                          "Launch both with one shape, or compare with --rtol.");
        }
        return conclude(
            "sum-order",
            text("The order of a sum or product: both compute the same formula at {}, grouped differently.", place),
            "No flag helps. Group the terms alike, or compare with --rtol.");
    }
  }

  void name_fusion(const Parting& parting, const Step& fused, const std::string& ptx) {
    const std::string_view one = kSideNames[parting.side], other = kSideNames[1 - parting.side];
    const Step& plain = result_.routes[1 - parting.side].steps.back();
    const bool is_in_ptx = ptx.find("fma.") != std::string::npos || ptx.find("mad.") != std::string::npos;
    const bool is_written = is_in_ptx && (fused.source.text.find("fma") != std::string::npos ||
                                          fused.source.text.find("mul_add") != std::string::npos);
    result_.ptx = ptx;
    result_.fused_by = is_written ? "source" : is_in_ptx ? "ptx" : ptx.empty() ? "" : "ptxas";
    const std::string origin =
        is_written    ? text("The source asks for it, so it is in {}'s PTX already.", one)
        : is_in_ptx   ? text("It is in {}'s PTX already: the compiler or the source made it, not ptxas.", one)
        : ptx.empty() ? "Whether the PTX or ptxas made it is not established; build with -lineinfo to see."
                      : text("ptxas made it: {}'s PTX has a separate multiply and add.", one);
    const std::string summary =
        text("A fusion: {} rounds the product before adding at {}, and {} fuses the two into one rounding{}. {}", other,
             place_of(plain), one, place_of(fused) == place_of(plain) ? "" : " at " + place_of(fused), origin);
    if (is_written)
      return conclude("fusion", summary,
                      "No flag undoes a written fma. Write it in both or in neither, and build both with -fmad=false.");
    conclude(
        "fusion", summary,
        "Build both with -fmad=false (for PTX from elsewhere, ptxas --fmad=false), and write fma where it is wanted.",
        {"-fmad=false"});
  }

  Both<Program*> programs_;
  const Equality& equality_;
  Explanation result_;
  const ComparedLaunch& launch_;
  const ComparedBuffer& buffer_;
  std::optional<Both<KernelCode>> codes_;
};

// Advice is worth more when it has been tried.
std::optional<u64> differing_with(const Both<Program*>& programs, const std::vector<std::string>& flags,
                                  const Request& request) {
  try {
    const Both<std::unique_ptr<Program>> rebuilt{programs[0]->rebuilt(flags), programs[1]->rebuilt(flags)};
    if (rebuilt[0] == nullptr || rebuilt[1] == nullptr) return std::nullopt;
    const Equality equality = check_equality({rebuilt[0].get(), rebuilt[1].get()}, request);
    const u64 elements = equality.totals().beyond_tolerance;
    // A count of none would say that they agree.
    const bool differ_otherwise = !equality.results.disorder.empty() || equality.results.printed.line != 0;
    return elements == 0 && differ_otherwise && !request.is_filtered ? std::nullopt : std::optional(elements);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Explanation> explain(const Both<Program*>& programs, const Equality& equality, const Request& request) {
  for (size_t launch = 0; launch < equality.launches.size(); ++launch) {
    const std::vector<ComparedBuffer>& buffers = equality.launches[launch].buffers;
    for (size_t buffer = 0; buffer < buffers.size(); ++buffer) {
      const std::optional<Element>& first = buffers[buffer].difference.first;
      if (!first) continue;
      Explanation explanation = Inquiry(programs, equality, {launch, buffer, *first}).run();
      if (!explanation.flags.empty())
        explanation.differing_with_flags = differing_with(programs, explanation.flags, request);
      return explanation;
    }
  }
  return std::nullopt;
}

std::optional<Both<HotLoop>> hot_loops(const Both<Program*>& programs, const Equality& equality,
                                       const ComparedLaunch& launch) {
  const std::optional<Both<KernelCode>> codes = codes_of(programs, equality, launch);
  if (!codes || (*codes)[0].machine_code() == (*codes)[1].machine_code()) return std::nullopt;
  Both<HotLoop> loops;
  for (const size_t side : kSides)
    loops[side] = (*codes)[side].hot_loop(first_of_kernel(*equality.runs[side], *launch.launches[side])->executed);
  return loops;
}

}  // namespace wg::compare
