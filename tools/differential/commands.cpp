#include "differential/commands.h"

#include <algorithm>
#include <deque>
#include <iostream>
#include <set>

#include "differential/dump.h"
#include "differential/gpu.h"
#include "differential/listing.h"
#include "differential/records.h"
#include "support/diagnostic.h"

namespace wg::differential {
namespace {

struct Selection {
  explicit Selection(const Options& options) {
    for (const sm::InstructionRow& row : sm::instruction_table()) {
      if (!options.opcodes.empty() && std::ranges::count(options.opcodes, row.opcode) == 0) continue;
      for (Variant& variant : variants_of(row)) {
        if (options.compiler.sm < variant.lowest_sm || options.compiler.sm > variant.highest_sm) continue;
        add(variants.emplace_back(std::move(variant)), options);
      }
    }
    if (kernels.empty()) throw BadInput({"nothing to do", "the options select no kernel", "select more"});
  }

  // A variant's kernels fall into consecutive shares, so even a small share meets many variants.
  void add(const Variant& variant, const Options& options) {
    for (unsigned index = 0; index < kKernelsPerVariant; ++index) {
      if ((variant.key + index) % options.shares != options.share) continue;
      Kernel kernel = generate(variant, index);
      if (kernel.title().find(options.match) != std::string::npos) kernels.push_back(std::move(kernel));
    }
  }

  std::deque<Variant> variants;
  std::vector<Kernel> kernels;
};

// Calls `visit(kernel, trial, buffers)` with what each kernel leaves behind.
template <class Visit>
void run_all(Gpu& gpu, const Options& options, Visit visit) {
  const Selection selection(options);
  for (const std::span<const Kernel> kernels : in_modules(selection.kernels)) {
    gpu.load(options.compiler.compile(kernels));
    for (const Kernel& kernel : kernels) {
      const Trial trial(kernel);
      visit(kernel, trial, gpu.run(kernel, trial));
    }
  }
}

}  // namespace

int record(Options options) {
  Gpu gpu;
  options.compiler.sm = gpu.sm();
  if (gpu.sm() != kRecordedSm) {
    throw BadInput({text("cannot record on sm_{}", gpu.sm()), "replay takes records for an H100's", "use an H100"});
  }
  Records records(options.records);
  Dump dump(options.dump);
  run_all(gpu, options, [&](const Kernel& kernel, const Trial& trial, const std::string& buffers) {
    records.add(kernel, digest_of(kernel, buffers));
    if (!options.dump.empty()) dump.add(kernel, trial, buffers);
  });
  records.write();
  if (!options.dump.empty()) dump.write();
  return 0;
}

int replay(Options options) {
  Gpu gpu;
  options.compiler.sm = gpu.sm();
  const bool same_code = gpu.sm() == kRecordedSm && options.compiler.optimisation == Compiler{}.optimisation;
  Records records(options.records);
  Dump dump(options.dump);
  unsigned agree = 0, differ = 0, missing = 0, only_ran = 0;
  run_all(gpu, options, [&](const Kernel& kernel, const Trial& trial, const std::string& buffers) {
    if (kernel.variant->lowest_sm > kRecordedSm || (!same_code && !kernel.variant->is_portable)) {
      ++only_ran;
      return;
    }
    const std::optional<Digest> card = records.find(kernel);
    const Digest ours = digest_of(kernel, buffers);
    if (card && (same_code ? card->exact == ours.exact : card->portable == ours.portable)) {
      ++agree;
      return;
    }
    ++(card ? differ : missing);
    std::cout << (card ? "differs: " : "no record: ") << kernel.title() << '\n';
    if (const auto answer = options.dump.empty() ? std::nullopt : dump.find(kernel, trial)) {
      const auto seen = [&](const std::string& raw) { return same_code ? raw : with_one_double_nan(kernel, raw); };
      std::cout << describe_differences(kernel, trial, seen(*answer), seen(buffers), options.threads_shown);
    }
    std::cout.flush();
  });
  std::cout << text("sm_{}: {} kernels agree with the card, {} differ, {} have no record, {} ran without comparison\n",
                    gpu.sm(), agree, differ, missing, only_ran);
  return differ + missing == 0 ? 0 : 1;
}

int census(const Options& options) {
  const Selection selection(options);
  std::set<std::string> reached, refusals;
  for (const std::span<const Kernel> kernels : in_modules(selection.kernels)) {
    const auto listings = list_module(options.compiler, kernels);
    for (size_t i = 0; i < kernels.size(); ++i) {
      for (const ListedInstruction& instruction : listings[i]) {
        reached.insert(instruction.row);
        if (instruction.refusal.empty() || !refusals.insert(instruction.row + instruction.refusal).second) continue;
        std::cout << text("refused: {}\n  {}\n  in {}\n", instruction.text, instruction.refusal, kernels[i].title());
      }
    }
  }
  std::vector<std::string> others;
  for (const sm::InstructionRow& row : sm::instruction_table()) {
    if (!reached.contains(std::string(row.opcode))) others.emplace_back(row.opcode);
  }
  std::cout << text("sm_{}: {} kernels reach {} opcodes, but not {}\n", options.compiler.sm, selection.kernels.size(),
                    reached.size(), joined(others, " "));
  return refusals.empty() ? 0 : 1;
}

int show(const Options& options) {
  const Selection selection(options);
  for (const std::span<const Kernel> kernels : in_modules(selection.kernels)) {
    const auto listings = list_module(options.compiler, kernels);
    for (size_t i = 0; i < kernels.size(); ++i) {
      std::cout << "// " << kernels[i].title() << '\n' << kernels[i].ptx;
      for (const ListedInstruction& instruction : listings[i]) {
        if (instruction.row != "NOP") std::cout << "//   " << instruction.text << '\n';
      }
    }
  }
  return 0;
}

}  // namespace wg::differential
