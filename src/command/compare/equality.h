// Equal or not: runs two programs and compares their results. It also pairs their launches, to explain and to time.
#pragma once

#include "code/binary/cubin.h"
#include "command/compare/pairing.h"
#include "command/compare/program.h"
#include "command/compare/result_check.h"

namespace wg::compare {

struct ComparedBuffer {
  Both<const records::BufferUse*> uses{};
  ElementType element;
  Difference difference;
  Both<bool> is_schedule_dependent{};
};

struct ComparedLaunch {
  Both<const Launch*> launches{};
  InputCheck inputs;
  std::vector<ComparedBuffer> buffers;

  bool have_one_shape() const {
    return launches[0]->grid == launches[1]->grid && launches[0]->block == launches[1]->block;
  }
  // "scale", or "scale / scale_rs".
  std::string kernel_name() const;
  std::string name_of(const ComparedBuffer& buffer) const;
};

struct Equality {
  // What decides the verdict.
  enum class Basis : u8 {
    kResults,
    kEveryLaunch,     // The launches too, as the user asked.
    kUnfetched,       // The launches too, as neither program fetches what they write.
    kChosenLaunches,  // Those alone.
  };

  Basis basis = Basis::kResults;
  Both<std::unique_ptr<Run>> runs;
  Both<Path> spools;
  ResultCheck results;
  std::vector<ComparedLaunch> launches;
  Both<std::vector<const Launch*>> unpaired;
  Both<u64> left_out{};
  Both<bool> is_repeatable{true, true};  // It gave its kernels the same inputs when it ran again.
  Both<bool> depends_on_schedule{};      // What is judged changed under the second schedule.

  // Those that have been read, by their names in the spools. One may hold thousands of kernels.
  mutable Both<std::map<std::string, std::shared_ptr<const binary::Cubin>>> cubins;

  Totals launch_totals() const;
  // Those on which the verdict rests. Where launches and results are both judged, of whichever is worse.
  Totals totals() const;
};

// Throws BadInput if a program launches nothing, if there is nothing to judge, or if launches are judged that cannot be
// paired.
Equality check_equality(const Both<Program*>& programs, const Request& request);

// Runs each program whose threads can communicate under a second schedule, and marks the buffers that change.
void check_schedules(const Both<Program*>& programs, Equality& equality);

}  // namespace wg::compare
