#include "command/report/audit_report.h"

#include <algorithm>

#include "code/listing/names.h"
#include "command/report/audit_words.h"
#include "support/names.h"

namespace wg::report {
namespace {

using audit::Environment;
using audit::FileAudit;
using audit::Outcome;
using audit::Verdict;
using binary::Body;

constexpr size_t kFewNames = 5, kFewPoints = 12;

// Environments that have the same to be said about the same kernels share a point.
class Points {
 public:
  struct Point {
    int rank = 0;
    std::string words;
    std::vector<size_t> groups;
    std::vector<std::string> environments;
  };

  void add(const std::string& environment, int rank, const std::string& words, const std::vector<size_t>& groups) {
    const auto [entry, is_new] = index_.try_emplace({words, groups}, points_.size());
    if (is_new) points_.push_back({rank, words, groups});
    points_[entry->second].environments.push_back(environment);
  }

  std::vector<Point> ranked() && {
    std::ranges::stable_sort(points_, {}, &Point::rank);
    return std::move(points_);
  }

 private:
  std::vector<Point> points_;
  std::map<std::pair<std::string, std::vector<size_t>>, size_t> index_;
};

enum Rank : u8 { kFailure, kStub, kJit, kJitCost, kOldCode, kWaived, kNative };

class AuditWriter {
 public:
  AuditWriter(const audit::Audit& audit, Format format, bool in_full)
      : audit_(audit), environments_(audit.fleet.environments), document_(format), in_full_(in_full) {}

  std::string write() && {
    for (const FileAudit& file : audit_.release.files) write_file(file);
    if (const std::vector<std::string>& paths = audit_.release.host_only; !paths.empty()) {
      document_.heading("", "No device code");
      list(text("{} {} host code alone", counted(paths.size(), "file"), paths.size() == 1 ? "holds" : "hold"), paths);
    }
    if (audit_.losses) write_losses(*audit_.losses);
    write_shared_kernels();
    write_stale_waivers();
    if (judged_any()) write_targets();
    document_.paragraph(conclusion());
    return document_.str();
  }

 private:
  bool judged_any() const { return std::ranges::any_of(audit_.release.files, &FileAudit::kernel_count); }

  std::string verdict() const {
    const std::vector<std::string> objections = audit_.objections();
    if (!objections.empty()) return text("Audit FAILED: {}.", joined(objections, "; "));
    if (!audit_.missing_libraries().empty())
      return "Audit INCOMPLETE: a needed library is missing. Name it too, add its folder to LD_LIBRARY_PATH, or "
             "--exclude it.";
    if (!judged_any()) return "Nothing to judge: no kernel was found.";
    std::vector<std::string> warnings;
    if (has_stubs_) warnings.emplace_back("some kernels are stubs (waive them, or reject them with --fail-on stub)");
    if (!audit_.shared_kernels.empty())
      warnings.emplace_back("files share kernels with unequal coverage (reject that with --fail-on shared-kernel)");
    return warnings.empty() ? "Audit passed." : text("Audit passed, but {}.", joined(warnings, ", and "));
  }

  std::string conclusion() const {
    const std::vector<std::string> unchecked = audit_.unchecked();
    return unchecked.empty() ? verdict() : text("{} Not checked: {}.", verdict(), joined(unchecked, "; "));
  }

  void list(const std::string& words, std::vector<std::string> names, bool are_symbols = false) {
    const size_t count = names.size();
    if (!in_full_ && count > kFewNames + 1) names.resize(kFewNames);
    for (std::string& name : names) {
      if (are_symbols) name = listing::signature_of(name);
      if (are_symbols && !in_full_) name = shortened(name);
    }
    document_.point(words + ":", names, count - names.size());
  }

  void write_file(const FileAudit& file) {
    if (file.refusal) {
      document_.heading(file.path, "UNREADABLE");
      return document_.point(text("{}: {}", file.refusal->what, file.refusal->cause));
    }
    if (file.groups.empty() && !file.libraries.empty()) {
      document_.heading(file.path, "no device code of its own");
      return write_libraries(file);
    }
    if (file.groups.empty()) {
      return document_.heading(file.path, file.modules_of_lto_ir == 0
                                              ? "no device code"
                                              : "only LTO IR, which becomes code when it is linked");
    }
    std::vector<std::string> images;
    for (const audit::ImageTotal& image : file.images) images.push_back(image.name);
    const bool has_kernels = file.groups.front().symbols.front() != audit::kNoKernels;
    document_.heading(
        file.path,
        text("{} in {}{}", has_kernels ? counted(file.kernel_count(), "kernel") : "device code without kernels",
             joined(images, ", "), file.runtime_major != 0 ? text("; CUDA {} runtime", file.runtime_major) : ""));
    std::vector<Document::Row> rows{{"Environment", "CC", "Driver", "Verdict", "Kernels", "Image", "Needs driver"}};
    Points points;
    for (size_t i = 0; i < environments_.size(); ++i) {
      rows.push_back(summary(file, i));
      gather(file, i, points);
    }
    document_.table(rows);
    write_points(file, std::move(points).ranked());
    write_unused(file);
    write_libraries(file);
    if (file.modules_of_lto_ir != 0)
      document_.point(text("Not judged: {} of LTO IR, which becomes code when it is linked.",
                           counted(file.modules_of_lto_ir, "module")));
  }

  void write_libraries(const FileAudit& file) {
    std::vector<std::string> paths;
    paths.reserve(file.libraries.size());
    for (const size_t library : file.libraries) paths.push_back(audit_.release.files[library].path);
    if (!paths.empty()) list("It needs the device code of", std::move(paths));
  }

  Document::Row summary(const FileAudit& file, size_t index) const {
    const Environment& environment = environments_[index];
    std::array<u64, 3> by_verdict{};
    u64 waived = 0;
    std::set<std::string> images;
    for (const audit::KernelGroup& group : file.groups) {
      const Outcome& outcome = group.outcomes[index];
      by_verdict[static_cast<size_t>(outcome.verdict())] += group.symbols.size();
      if (outcome.waiver) waived += group.symbols.size();
      if (outcome.verdict() != Verdict::kFails) images.insert(outcome.image);
    }
    std::vector<std::string> counts;
    for (size_t i = 0; i < by_verdict.size(); ++i) {
      if (by_verdict[i] != 0)
        counts.push_back(text("{} {}", counted(by_verdict[i], ""), name_of(static_cast<Verdict>(i))));
    }
    const u32 needed = file.loads[index].driver_needed;
    return {environment.name,
            capability_text(environment.gpu.sm),
            environment.driver ? std::to_string(environment.driver->branch) : "any",
            std::string(name_of(file.verdict(index))),
            joined(counts, ", ") + (waived != 0 ? text(" ({} waived)", counted(waived, "")) : ""),
            images.empty() ? "none" : joined({images.begin(), images.end()}, ", "),
            needed != 0 ? std::to_string(needed) : "newer"};
  }

  void gather(const FileAudit& file, size_t index, Points& points) const {
    const Environment& environment = environments_[index];
    std::map<std::pair<int, std::string>, std::vector<size_t>> by_words;
    for (size_t group = 0; group < file.groups.size(); ++group) {
      const Outcome& outcome = file.groups[group].outcomes[index];
      const auto say = [&](Rank rank, const std::string& words) { by_words[{rank, words}].push_back(group); };
      if (outcome.waiver) {
        say(kWaived, text("waived: {}", audit_.fleet.waivers[*outcome.waiver].reason));
        continue;
      }
      const Verdict verdict = outcome.verdict();
      if (verdict == Verdict::kFails) say(kFailure, "FAILING: " + explain(outcome, environment));
      if (verdict == Verdict::kJit) say(kJit, "through the JIT: " + explain(outcome, environment));
      if (verdict == Verdict::kNative && in_full_) say(kNative, "native: " + explain(outcome, environment));
      if (verdict == Verdict::kFails) continue;
      if (outcome.body != Body::kWorks) {
        say(kStub, text("compiled down to NOTHING under __CUDA_ARCH__ {}0, in {}", outcome.virtual_sm, outcome.image));
      } else if (outcome.is_older_than(environment.gpu.sm)) {
        say(kOldCode, text("compiled with the older __CUDA_ARCH__ {}0, so without any code path for a later GPU",
                           outcome.virtual_sm));
      }
    }
    for (const auto& [key, groups] : by_words) points.add(environment.name, key.first, key.second, groups);
    if (const audit::Load& load = file.loads[index]; load.jit_modules != 0) {
      const std::string largest =
          load.jit_modules > 1 ? text(", the largest {}", size_text(load.largest_jit_bytes)) : "";
      points.add(environment.name, kJitCost,
                 text("at a cold start, the JIT compiles up to {} of PTX in {}{}", size_text(load.jit_bytes),
                      counted(load.jit_modules, "module"), largest),
                 {});
    }
  }

  void write_points(const FileAudit& file, const std::vector<Points::Point>& points) {
    std::map<int, size_t> of_rank;
    u64 left_out = 0;
    for (const Points::Point& point : points) {
      has_stubs_ = has_stubs_ || point.rank == kStub;
      if (!in_full_ && ++of_rank[point.rank] > kFewPoints) {
        ++left_out;
        continue;
      }
      std::vector<std::string> symbols;
      for (const size_t group : point.groups)
        symbols.insert(symbols.end(), file.groups[group].symbols.begin(), file.groups[group].symbols.end());
      const std::string words = text("{}: {}{}", joined(point.environments, ", "),
                                     symbols.empty() ? "" : counted(symbols.size(), "kernel") + " ", point.words);
      if (symbols.empty() || (point.rank == kOldCode && !in_full_)) {
        document_.point(words + ".");
      } else {
        std::ranges::sort(symbols);
        list(words, std::move(symbols), true);
      }
    }
    if (left_out != 0) document_.point(text("{} left out; --all shows everything.", counted(left_out, "such finding")));
  }

  void write_unused(const FileAudit& file) {
    u64 stored = 0, unused = 0;
    std::vector<std::string> parts;
    for (const audit::ImageTotal& image : file.images) {
      stored += image.stored_bytes;
      unused += image.unused_bytes;
      if (image.unused_bytes == 0) continue;
      parts.push_back(
          text("{} {}{}", image.name, size_text(image.unused_bytes), image.serves_future ? " (for future GPUs)" : ""));
    }
    if (unused == 0) return;
    document_.point(text("Unused: no GPU here loads {} of the {} of images: {}.", size_text(unused), size_text(stored),
                         joined(parts, ", ")));
  }

  void write_losses(const audit::Losses& losses) {
    document_.heading("", losses.any() ? "Lost since the baseline" : "Nothing was lost since the baseline");
    for (const FileAudit& file : losses.unreadable)
      document_.point(text("UNREADABLE, so not compared: {}", file.refusal.value_or(Diagnostic{}).what), {file.path});
    for (size_t i = 0; i < environments_.size(); ++i) {
      const audit::Losses::InEnvironment& lost = losses.environments[i];
      const auto report = [&](const std::vector<std::string>& kernels, std::string_view fate) {
        if (!kernels.empty())
          list(text("{}: {} {}", environments_[i].name, counted(kernels.size(), "kernel"), fate), kernels, true);
      };
      if (lost.is_lost)
        document_.point(text("{}: this GPU is lost. No kernel runs there any more.", environments_[i].name));
      report(lost.now_fail, "newly failing");
      report(lost.now_stubs, "newly compiled down to nothing");
      report(lost.now_jit, "native before, and now through the JIT");
    }
    if (!losses.removed.empty()) list(counted(losses.removed.size(), "kernel") + " removed", losses.removed, true);
  }

  void write_shared_kernels() {
    if (audit_.shared_kernels.empty()) return;
    document_.heading("", "Kernels that files share with unequal coverage: a launch in one may reach the other's copy");
    for (const audit::SharedKernels& shared : audit_.shared_kernels) {
      std::vector<std::string> places;
      for (const size_t environment : shared.environments) places.push_back(environments_[environment].name);
      list(text("{}: {} in {}", joined(places, ", "), counted(shared.symbols.size(), "kernel"),
                joined(shared.files, " and ")),
           shared.symbols, true);
    }
  }

  void write_stale_waivers() {
    const std::vector<audit::Waiver> stale = audit_.stale_waivers();
    if (!stale.empty()) document_.heading(audit_.fleet.origin, counted(stale.size(), "stale waiver"));
    for (const audit::Waiver& waiver : stale)
      document_.point(text("Line {} excuses nothing ({}):", waiver.line, waiver.reason), {waiver.kernel});
  }

  void write_targets() {
    const audit::Targets targets = audit_.targets();
    document_.heading("", "The fewest targets that make this fleet native, with PTX for future GPUs");
    document_.code({"nvcc " + targets.nvcc_flags(),
                    text("-DCMAKE_CUDA_ARCHITECTURES=\"{}\"", targets.cmake_architectures()),
                    text("TORCH_CUDA_ARCH_LIST=\"{}\"", targets.torch_arch_list())});
    for (const std::string& caveat : audit::caveats(targets, environments_)) document_.point(caveat);
  }

  const audit::Audit& audit_;
  const std::vector<Environment>& environments_;
  Document document_;
  bool in_full_, has_stubs_ = false;
};

}  // namespace

std::string render_audit(const audit::Audit& audit, Format format, bool in_full) {
  return AuditWriter(audit, format, in_full).write();
}

}  // namespace wg::report
