#include "compare/equality.h"

#include <algorithm>
#include <set>

#include "audit/names.h"
#include "records/stand_ins.h"
#include "support/diagnostic.h"

namespace wg::compare {
namespace {

using records::BufferUse;

constexpr u64 kMostPictures = 16;

void require_results(const Run& run, const Program& program, size_t side, const Request& request) {
  const std::string what = text("cannot compare {} ({})", kSideNames[side], program.description());
  if (run.launches.empty() && !run.stand_ins.empty() && !request.is_filtered) {
    throw BadInput({what, text("it launched no kernel, and {}", records::stand_in_label(run.stand_ins).what),
                    "compare two programs that have kernels of their own"});
  }
  if (run.launches.empty()) {
    throw BadInput(
        {what, request.is_filtered ? "it launched none of the kernels that were chosen" : "it launched no kernel",
         request.is_filtered ? "check --kernel and --launch-skip"
                             : "check its arguments, that it has code for this GPU, and that it waits for it"});
  }
  for (const Launch& launch : run.launches) {
    if (launch.complete) continue;
    throw BadInput({what, text("its kernel {} did not run to its end", audit::name_of(launch.kernel)),
                    "find the fault with warpglass check"});
  }
  if (std::ranges::all_of(run.launches, [](const Launch& launch) { return launch.outputs().empty(); }))
    throw BadInput(
        {what, "its kernels wrote nothing to global memory", "compare programs whose kernels store their results"});
}

const BufferUse* same_buffer(const Launch& launch, const BufferUse& use) {
  const auto found = std::ranges::find_if(launch.buffers, [&](const BufferUse& each) {
    return each.pointer == use.pointer && (use.pointer != BufferUse::kNoParameter || each.address == use.address);
  });
  return found == launch.buffers.end() ? nullptr : &*found;
}

// Which bytes a racing kernel reads may change too, so only whole buffers tell.
bool got_other_inputs(const Launch& first, const Launch& again) {
  return std::ranges::any_of(first.buffers, [&](const BufferUse& use) {
    const BufferUse* other = same_buffer(again, use);
    return other != nullptr && use.whole_digest != 0 && other->whole_digest != 0 &&
           other->whole_digest != use.whole_digest;
  });
}

// Host threads may launch in another order, so a result counts as unchanged if any launch of its kernel gave it again.
void check_schedule(Program& program, Equality& equality, size_t side) {
  const Run again = read_run(program.run(records::kSchedulePass));
  const auto result_of = [](const Launch& launch, const BufferUse& use) {
    return text("{} {} {}", launch.kernel, use.pointer, use.written_digest);
  };
  std::set<std::string> results;
  for (const Launch& launch : again.launches) {
    for (const BufferUse* use : launch.outputs()) results.insert(result_of(launch, *use));
  }
  std::set<const BufferUse*> changed;
  for (const Launch& launch : equality.runs[side]->launches) {
    for (const BufferUse* use : launch.outputs()) {
      if (results.contains(result_of(launch, *use))) continue;
      // Inputs that change before any output has are the host's doing.
      const Launch* other = again.find(launch.repeats.front().process, launch.number);
      if (changed.empty() && other != nullptr && other->kernel == launch.kernel && got_other_inputs(launch, *other)) {
        equality.is_repeatable[side] = false;
        return;
      }
      changed.insert(use);
    }
  }
  for (ComparedLaunch& launch : equality.launches) {
    for (ComparedBuffer& buffer : launch.buffers)
      buffer.is_schedule_dependent[side] = changed.contains(buffer.uses[side]);
  }
}

}  // namespace

std::string ComparedLaunch::kernel_name() const {
  const std::string a = audit::name_of(launches[0]->kernel), b = audit::name_of(launches[1]->kernel);
  return a == b ? a : text("{} / {}", a, b);
}

std::string ComparedLaunch::name_of(const ComparedBuffer& buffer) const {
  Both<std::string> names;
  for (const size_t side : kSides)
    names[side] = buffer.uses[side] == nullptr ? "none" : launches[side]->name_of(*buffer.uses[side]);
  return names[0] == names[1] ? names[0] : text("{} / {}", names[0], names[1]);
}

Equality::Totals Equality::totals() const {
  Totals sum;
  for (const ComparedLaunch& launch : launches) {
    for (const ComparedBuffer& buffer : launch.buffers) {
      ++sum.buffers;
      sum.differing_buffers += buffer.difference.differing != 0 ? 1 : 0;
      sum.schedule_dependent_buffers += buffer.is_schedule_dependent[0] || buffer.is_schedule_dependent[1] ? 1 : 0;
      sum.compared += buffer.difference.compared;
      sum.differing += buffer.difference.differing;
      sum.beyond_tolerance += buffer.difference.beyond_tolerance;
    }
  }
  return sum;
}

Equality check_equality(const Both<Program*>& programs, const Request& request) {
  Equality equality;
  for (const size_t side : kSides) {
    equality.spools[side] = programs[side]->run(records::kOutputsPass);
    equality.runs[side] = std::make_unique<Run>(read_run(equality.spools[side]));
    require_results(*equality.runs[side], *programs[side], side, request);
  }
  const Pairing pairing = pair_launches({equality.runs[0].get(), equality.runs[1].get()}, request.renamed);
  equality.left_out = pairing.left_out;

  std::set<const TypeChoice*> used;
  u64 pictures = 0;
  for (const Both<const Launch*>& launches : pairing.pairs) {
    ComparedLaunch& compared = equality.launches.emplace_back(ComparedLaunch{launches, check_inputs(launches)});
    for (const Both<const BufferUse*>& uses : pair_outputs(launches)) {
      const size_t side = uses[0] == nullptr ? 1 : 0;
      ElementType element = infer_type(launches, uses);
      for (const TypeChoice& choice : request.types) {
        if (!choice.applies_to(*launches[side], *uses[side])) continue;
        element = {choice.type, "given"};
        used.insert(&choice);
      }
      const u64 elements = divide_up(uses[side]->kept_end, records::size_of(element.type));
      const u64 width = pictures < kMostPictures ? request.width.value_or(guess_width(*launches[side], elements)) : 0;
      compared.buffers.push_back(
          {uses, element, compare_buffers(request.store, uses, element.type, request.tolerance, width)});
      pictures += compared.buffers.back().difference.differing != 0 ? 1 : 0;
    }
  }
  for (const TypeChoice& choice : request.types) {
    if (used.contains(&choice)) continue;
    throw BadInput({text("bad --type for '{}{}{}'", choice.kernel, choice.kernel.empty() ? "" : ":", choice.buffer),
                    "no launch of A writes such a buffer",
                    "parameters count from 0; without --type, the report lists the buffers"});
  }
  if (equality.totals().compared == 0)
    throw BadInput({"cannot compare A and B", "the launches that they share wrote nothing",
                    "pair their other kernels with --pair"});
  return equality;
}

void check_schedules(const Both<Program*>& programs, Equality& equality) {
  for (const size_t side : kSides) {
    if (std::ranges::any_of(equality.runs[side]->launches, &Launch::may_communicate))
      check_schedule(*programs[side], equality, side);
  }
}

}  // namespace wg::compare
