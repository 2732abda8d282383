#include "command/report/explanation.h"

#include <algorithm>

#include "code/binary/cubin.h"
#include "command/analysis/bottleneck.h"
#include "command/analysis/spool_lines.h"
#include "command/analysis/timeline.h"
#include "command/report/document.h"
#include "records/frames.h"
#include "support/names.h"

namespace wg::report {
namespace {

using records::Span;
using Kind = records::Span::Kind;

constexpr size_t kRowsShown = 24, kSpansAround = 40;

std::string time_text(u64 nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); }

// "0-7, 12"
std::string ranges_text(u32 mask) {
  std::vector<std::string> ranges;
  while (mask != 0) {
    const unsigned first = lowest_bit(mask), length = static_cast<unsigned>(std::countr_one(mask >> first));
    ranges.push_back(length == 1 ? text("{}", first) : text("{}-{}", first, first + length - 1));
    mask &= ~low_word(low_mask(first + length));
  }
  return ranges.empty() ? "-" : joined(ranges, ", ");
}

// The instructions of a kernel's entry in PTX: the lines that end in a semicolon and are not declarations.
u64 ptx_instructions(std::string_view ptx, const std::string& kernel) {
  const size_t entry = ptx.find(text(".entry {}(", kernel));
  if (entry == std::string_view::npos) return 0;
  const std::vector<std::string_view> lines = split(ptx.substr(entry, ptx.find("\n}", entry) - entry), '\n');
  return static_cast<u64>(std::ranges::count_if(
      lines, [](std::string_view line) { return trim(line).ends_with(';') && !trim(line).starts_with('.'); }));
}

std::vector<std::string> wrapped(std::string_view paragraph) {
  constexpr size_t kWidth = 96;
  std::vector<std::string> lines;
  for (const std::string_view word : split(paragraph, ' ')) {
    if (lines.empty() || lines.back().size() + word.size() >= kWidth) {
      lines.emplace_back(word);
    } else {
      lines.back().append(1, ' ').append(word);
    }
  }
  return lines;
}

class Teller {
 public:
  Teller(const records::LaunchStory& story, const analysis::ProfiledLaunch& launch, const std::vector<Span>& spans,
         const Path& spool)
      : story_(story),
        launch_(launch),
        spans_(spans),
        name_(analysis::kernel_name(launch.kernel)),
        ptx_(records::read_blob(spool, story.ptx)),
        cubin_(records::read_blob(spool, launch.cubin)) {
    const auto found = std::ranges::find(cubin_.kernels(), launch.kernel, &binary::KernelInfo::name);
    if (found != cubin_.kernels().end()) kernel_ = *found;
  }

  std::vector<Stage> stages() const {
    return {compiler(),   registration(), loading(),   parameters(), pushbuffer(), doorbell(),
            descriptor(), blocks(),       scheduler(), load(),       completion()};
  }

 private:
  template <class Test>
  const Span* last_where(Test test) const {
    const auto found = std::find_if(spans_.rbegin(), spans_.rend(), test);
    return found == spans_.rend() ? nullptr : &*found;
  }
  const Span* launch_call() const {
    return last_where([&](const Span& span) {
      return span.kind == Kind::kCall && span.start < story_.submitted && span.end >= story_.submitted;
    });
  }

  Stage compiler() const {
    Stage stage{"compiler", "The compiler and the fat binary"};
    const u64 virtual_instructions = ptx_instructions(ptx_, launch_.kernel);
    const u64 instructions = kernel_.text_section == 0 ? 0 : cubin_.elf().section(kernel_.text_section).size / 16;
    stage.paragraphs.push_back(
        text("{} was compiled to PTX for compute_{}{}. ptxas then allocated {} and scheduled it as {} of SASS for "
             "sm_{}, padding included.",
             shortened(name_), cubin_.virtual_sm(),
             virtual_instructions == 0 ? "" : text(", as {}", counted(virtual_instructions, "instruction")),
             counted(kernel_.registers, "register"), counted(instructions, "instruction"), cubin_.target().number()));
    if (story_.images.empty()) return stage;
    stage.paragraphs.push_back(
        text("Its code came from {}, which holds {} of it.", story_.origin, counted(story_.images.size(), "image")));
    Stage::Table& table = stage.tables.emplace_back(Stage::Table{{"image", "kind", "bytes", "stored", "on this GPU"}});
    for (const records::ImageNote& image : story_.images) {
      table.push_back({image.name, image.is_ptx ? "PTX" : "cubin", counted(image.bytes, ""),
                       image.is_compressed ? text("{}, compressed", counted(image.stored_bytes, "")) : "plain",
                       image.chosen ? "chosen"
                       : image.runs ? "usable"
                                    : "not usable"});
    }
    return stage;
  }

  Stage registration() const {
    const Span* call = launch_call();
    const std::string entry = call == nullptr ? "the launch call" : call->name;
    return {"registration",
            "Registration and the stub",
            {story_.stub == 0
                 ? text("The program loaded this code itself, so there is no stub. It passed a handle of {} to {}.",
                        shortened(launch_.kernel), entry)
                 : text("When its file was loaded, code that nvcc generated registered the fat binary, and tied the "
                        "host function at {:#x} to the symbol {}. "
                        "That function is the stub: <<<>>> calls it, and it passes on the arguments. This launch came "
                        "through {}.",
                        story_.stub, shortened(launch_.kernel), entry)},
            {},
            "At the first call the real driver also opens /dev/nvidia*, and makes hundreds of ioctl calls to create a "
            "context, its address space and its channels. That takes "
            "a noticeable part of a second. Here there is no kernel driver, and the set-up takes no simulated time."};
  }

  Stage loading() const {
    Stage stage{"loading", "Choosing and loading the image"};
    const auto chosen = std::ranges::find(story_.images, true, &records::ImageNote::chosen);
    if (chosen != story_.images.end() && chosen->is_ptx) {
      const Span* jit =
          last_where([&](const Span& span) { return span.kind == Kind::kJit && span.end <= story_.submitted; });
      stage.paragraphs.push_back(text("The driver took no cubin for this sm_{} GPU, so it compiled the {} PTX{}.",
                                      story_.sm, chosen->name,
                                      jit == nullptr ? "" : text(", in {}", time_text(jit->end - jit->start))));
      stage.difference =
          "The real driver keeps what it compiles in ~/.nv/ComputeCache, so only the first run on a machine pays. That "
          "time is a typical one, whatever the code's size.";
    } else {
      stage.paragraphs.push_back(
          text("The GPU is sm_{}, and runs the sm_{} cubin as it is.", story_.sm, cubin_.target().number()));
    }
    const Span *loaded = last_where([&](const Span&span) {
      return span.kind == Kind::kLoad && span.name == name_ && span.end <= story_.submitted;
    }),
               *call = launch_call();
    if (loaded == nullptr) return stage;
    const std::string cost = time_text(loaded->end - loaded->start);
    stage.paragraphs.push_back(
        call != nullptr && loaded->start >= call->start
            ? text("Loading is lazy: this launch is the kernel's first use, and spent {} putting its code on the GPU.",
                   cost)
            : text("Its code was already on the GPU, and had taken {} to load.", cost));
    return stage;
  }

  Stage parameters() const {
    Stage stage{"parameters",
                "Parameters in the constant bank",
                {text("The driver filled {} of constant bank 0: the shape of the launch, and from {:#x} the {} of the "
                      "arguments. The kernel reads them as c[0x0][...].",
                      size_text(story_.constants.size()), kernel_.parameter_base, size_text(kernel_.parameter_bytes))}};
    Stage::Table table{{"argument", "at", "bytes", "value"}};
    for (const auto& [offset, size] : kernel_.parameters) {
      const size_t at = kernel_.parameter_base + offset;
      if (table.size() > kRowsShown || at + size > story_.constants.size()) break;
      u64 value = 0;
      std::memcpy(&value, story_.constants.data() + at, std::min<size_t>(size, sizeof value));
      // A cubin does not say what type a parameter has. No likely int has a float's exponent.
      const bool looks_real = size == 4 && field(value, 30, 23) > 64 && field(value, 30, 23) < 192;
      const std::string reading = size > 8     ? " and on"
                                  : size == 8  ? ""
                                  : looks_real ? text(" ({} as a float)", std::bit_cast<float>(low_word(value)))
                                               : text(" ({})", sign_extend(value, 8 * size));
      table.push_back(
          {text("{}", table.size() - 1), text("c[0x0][{:#x}]", at), text("{}", size), text("{:#x}{}", value, reading)});
    }
    if (table.size() > 1) stage.tables.push_back(table);
    return stage;
  }

  static Stage::Table table_of(std::vector<std::string> header, const std::vector<records::DecodedWords>& rows) {
    Stage::Table table{std::move(header)};
    for (const auto& [place, words, meaning] : rows) table.push_back({place, words, meaning});
    return table;
  }

  Stage pushbuffer() const {
    return {"pushbuffer",
            "The pushbuffer",
            {text("A stream is a channel. The driver wrote {} into channel {}'s pushbuffer at {:#x}. Each header names "
                  "a method and says how many words follow.",
                  counted(story_.pushbuffer_words, "word"), story_.channel, story_.pushbuffer)},
            {table_of({"word", "value", "meaning"}, story_.methods)},
            "The real driver sends the parameters through the pushbuffer too, and lets the QMD release the semaphore. "
            "It shares a few channels among all streams."};
  }

  Stage doorbell() const {
    return {
        "doorbell",
        "The GPFIFO and the doorbell",
        {text("It put {:#018x} in entry {} of the channel's GPFIFO ring: the low 40 bits of that address, and the "
              "length, {}, from bit 42. It then moved GP_PUT past the entry.",
              story_.entry, story_.entry_index, field(story_.entry, 62, 42)),
         text("At {} it rang the doorbell with the channel's token, {}, and the call returned. The kernel started {}.",
              time_text(story_.submitted), story_.channel,
              story_.start == story_.submitted ? "at once"
                                               : text("{} later", time_text(story_.start - story_.submitted)))},
        {},
        "The doorbell is one write to a page of the card's registers that is mapped into the process, so a launch "
        "needs no system call. Here it is a function call."};
  }

  Stage descriptor() const {
    return {"qmd",
            "The QMD",
            {text("The launch itself is a queue meta data block, of version {}.{}. The GPU takes all that it knows of "
                  "the kernel from these fields.",
                  story_.qmd_version >> 4, story_.qmd_version & 15)},
            {table_of({"bits", "value", "field"}, story_.qmd)},
            "A real QMD also sets cache invalidation, the split between L1 and shared memory, and dependencies on "
            "other launches."};
  }

  Stage blocks() const {
    const auto metric = [&](std::string_view name) { return launch_.metric(name); };
    const double waves = metric("launch__waves_per_multiprocessor"), sms = metric("launch__sm_count");
    Stage stage{"blocks",
                "Blocks dealt to SMs",
                {text("The work distributor dealt {} of {} to {:.0f} SMs, each of which holds {:.0f} at once. That is "
                      "{:.2f} waves. After the first, a block goes wherever one has left.",
                      counted(launch_.grid.count(), "block"), counted(launch_.block.count(), "thread"), sms,
                      metric("launch__grid_size") / waves / sms, waves)},
                {},
                "A real distributor goes round the GPCs and TPCs, so the numbers of the SMs come in another order."};
    Stage::Table table{{"block on SM 0", "first cycle", "last cycle"}};
    for (const auto& [block, sm, start, end] : story_.placements) {
      if (sm == 0 && table.size() <= kRowsShown / 2)
        table.push_back({counted(block, ""), counted(start, ""), counted(end, "")});
    }
    if (table.size() > 1) stage.tables.push_back(table);
    return stage;
  }

  Stage scheduler() const {
    Stage stage{"scheduler",
                "One scheduler, cycle by cycle",
                {"Each of an SM's four schedulers issues at most one instruction a cycle. The compiler has written "
                 "into each instruction how long to stall after it, and which scoreboards "
                 "to wait for. These are the first decisions of SM 0's first scheduler."}};
    Stage::Table table{{"cycle", "block", "warp", "waited", "mostly for", "instruction"}};
    std::map<std::pair<u32, u32>, u32> previous;
    for (const records::Issue& issue : launch_.schedule) {
      if (table.size() > kRowsShown) break;
      const auto [last, is_first] = previous.try_emplace({issue.block, issue.warp}, issue.cycle);
      const u32 waited = is_first ? 0 : issue.cycle - std::exchange(last->second, issue.cycle) - 1;
      table.push_back({text("{}", issue.cycle), text("{}", issue.block), text("{}", issue.warp), text("{}", waited),
                       waited == 0 ? "" : std::string(records::kStallNames[static_cast<size_t>(issue.reason)]),
                       launch_.instructions[issue.instruction].text});
    }
    if (table.size() > 1) stage.tables.push_back(table);
    return stage;
  }

  Stage load() const {
    Stage stage{"load", "One load, from lanes to DRAM"};
    if (story_.load_lines.empty()) {
      stage.paragraphs.emplace_back("The first warp loaded nothing from global memory.");
      return stage;
    }
    Stage::Table table{{"line", "lanes", "sectors", "missed L1", "L2 slice", "from DRAM", "cycles"}};
    u64 sectors = 0, from_dram = 0, slowest = 0;
    for (const records::LineJourney& line : story_.load_lines) {
      sectors += count_bits(line.sectors);
      from_dram += count_bits(line.missed_l2);
      slowest = std::max<u64>(slowest, line.cycles);
      if (table.size() > 32) continue;
      table.push_back({text("{:#x}", line.address), ranges_text(line.lanes), ranges_text(line.sectors),
                       ranges_text(line.missed_l1),
                       line.missed_l1 == 0 ? "-" : text("{}{}", line.slice, line.is_far ? ", far partition" : ""),
                       ranges_text(line.missed_l2), text("{}", line.cycles)});
    }
    const std::string lanes =
        story_.load_addresses.empty()
            ? ""
            : text(" Its {} asked for {} each, the first at {:#x}.", counted(story_.load_addresses.size(), "lane"),
                   size_text(story_.load_bytes), story_.load_addresses.front());
    stage.paragraphs = {
        text("In cycle {}, warp 0 of block 0 issued {} ({}).{}", story_.load_cycle,
             launch_.instructions[story_.load_instruction].text, place_text(launch_, story_.load_instruction), lanes),
        text("That came to {} of 32 bytes in {} of 128. {}, and the data was back after {} cycles.",
             counted(sectors, "sector"), counted(story_.load_lines.size(), "line"),
             from_dram == 0 ? "The caches had all of them" : text("{} had to come from DRAM", from_dram), slowest)};
    stage.tables = {table};
    stage.difference =
        "NVIDIA does not publish which slice holds an address, so the model deals them in its own way. It has no TLBs.";
    return stage;
  }

  Stage completion() const {
    Stage stage{"completion",
                "The semaphore and the copy back",
                {text("The kernel took {}. {}", time_text(story_.end - story_.start),
                      analysis::find_bottleneck(launch_).summary)}};
    if (story_.semaphore == 0) return stage;
    stage.paragraphs.push_back(
        text("At {} the channel released its semaphore: it wrote {} and the time to {:#x}, in host memory. Whoever "
             "waits for the stream watches that word.",
             time_text(story_.end), story_.semaphore_value, story_.semaphore));
    const auto waiter = std::ranges::find_if(spans_, [&](const Span& span) {
      return span.kind == Kind::kCall && span.start >= story_.submitted && span.start < story_.end &&
             span.end >= story_.end;
    });
    if (waiter != spans_.end())
      stage.paragraphs.push_back(
          text("The host was in {} by then, for {} in all.", waiter->name, time_text(waiter->end - waiter->start)));
    const auto copy = std::ranges::find_if(spans_, [&](const Span& span) {
      return span.kind == Kind::kCopyOut && span.context == story_.context && span.start >= story_.end;
    });
    stage.paragraphs.push_back(
        copy == spans_.end()
            ? "The trace holds no later copy to the host."
            : text("The next copy to the host started at {}. A copy engine moved {} over PCIe in {}{}.",
                   time_text(copy->start), size_text(copy->amount), time_text(copy->end - copy->start),
                   copy->name.starts_with("pageable") ? ", and the driver then had to stage it into pageable memory"
                                                      : ""));
    return stage;
  }

  const records::LaunchStory& story_;
  const analysis::ProfiledLaunch& launch_;
  const std::vector<Span>& spans_;
  std::string name_, ptx_;
  binary::Cubin cubin_;
  binary::KernelInfo kernel_;
};

}  // namespace

Explanation explain(const Path& spool) {
  std::optional<records::LaunchStory> story;
  u32 teller = 0;
  records::read_frames(spool, [&](const records::Frame& frame) {
    if (!frame.holds<records::LaunchStory>() || (story && frame.process != teller)) return;
    story = frame.as<records::LaunchStory>();
    story->profile.process = teller = frame.process;
  });
  if (!story) return {};
  std::vector<Span> spans = analysis::read_timeline(spool, teller).spans;
  std::ranges::sort(story->placements, {}, &records::BlockPlacement::block);
  debug_info::LineTables lines = analysis::lines_in(spool);
  Explanation explanation{analysis::with_lines(story->profile, lines), {story->profile.gpu}, {}, story->placements};
  explanation.stages = Teller(*story, *explanation.launch, spans, spool).stages();

  const auto middle =
      static_cast<size_t>(std::ranges::lower_bound(spans, story->start, {}, &Span::start) - spans.begin());
  for (size_t i = middle - std::min(middle, kSpansAround); i < std::min(middle + kSpansAround, spans.size()); ++i)
    explanation.spans.push_back(spans[i]);
  return explanation;
}

std::string explanation_text(const Explanation& explanation, bool filtered) {
  Document document;
  if (!explanation.launch) {
    document.heading("warpglass", filtered ? "no launch that matches --kernel and --launch-skip ended."
                                           : "no kernel ran to its end, so there is nothing to explain.");
    return document.str();
  }
  const analysis::ProfiledLaunch& launch = *explanation.launch;
  document.heading("warpglass", text("the life of launch {}, {} with grid {} and block {}.", launch.number,
                                     shortened(analysis::kernel_name(launch.kernel)), to_string(launch.grid),
                                     to_string(launch.block)));
  document.point(analysis::provenance(launch.gpu));
  for (size_t i = 0; i < explanation.stages.size(); ++i) {
    const Stage& stage = explanation.stages[i];
    document.heading("", text("{}. {}", i + 1, stage.title));
    for (const std::string& paragraph : stage.paragraphs) document.code(wrapped(paragraph));
    for (const Stage::Table& table : stage.tables) document.table(table);
    if (!stage.difference.empty()) document.code(wrapped(text("On a real card: {}", stage.difference)));
  }
  return document.str();
}

}  // namespace wg::report
