// Equal or not: runs two programs, pairs their launches, and compares all that they wrote.
#pragma once

#include "binary/cubin.h"
#include "compare/buffers.h"
#include "compare/difference.h"
#include "compare/pairing.h"
#include "compare/program.h"

namespace wg::compare {

struct Request {
  Path store;
  std::vector<Both<std::string>> renamed;
  std::vector<TypeChoice> types;  // Later ones win.
  Tolerance tolerance;
  std::optional<u64> width;
  bool is_filtered = false;  // The user chose among the launches.
};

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
  struct Totals {
    u64 buffers = 0, differing_buffers = 0, schedule_dependent_buffers = 0;
    u64 compared = 0, differing = 0, beyond_tolerance = 0;
  };

  Both<std::unique_ptr<Run>> runs;
  Both<Path> spools;
  std::vector<ComparedLaunch> launches;
  Both<u64> left_out{};
  Both<bool> is_repeatable{true, true};  // It gave its kernels the same inputs when it ran again.

  // Those that have been read, by their names in the spools. One may hold thousands of kernels.
  mutable Both<std::map<std::string, std::shared_ptr<const binary::Cubin>>> cubins;

  Totals totals() const;
};

// Throws BadInput if a program launches or writes nothing, or the launches cannot be paired.
Equality check_equality(const Both<Program*>& programs, const Request& request);

// Runs each program whose threads can communicate under a second schedule, and marks the buffers that change.
void check_schedules(const Both<Program*>& programs, Equality& equality);

}  // namespace wg::compare
