// Calls, and the routines among them that count as one operation: ptxas's slow paths of division and roots, and with -G
// the functions of the maths library. They make NaNs and infinities out of constants, and have no lines of their own.
#pragma once

#include <map>
#include <optional>

#include "instruments/nan/form.h"

namespace wg::nan {

struct Step;

struct Routine {
  enum class Kind : u8 {
    kFunction,  // Its arguments and its result are where the calling convention has them.
    kDivision,  // ptxas chooses the registers of the rest, so their arguments are known by the tests that are made of
                // them.
    kOfOneOperand,
    kOther,
  };

  Kind kind = Kind::kOther;
  std::string pattern;
  Format format = sm::kFp32;
  size_t arguments = 0;
  std::vector<Slot> results;  // Those that may hold it, or its high word.
};

class RoutineTable {
 public:
  explicit RoutineTable(std::string_view cubin);

  std::optional<Routine> starting_at(const hooks::Dispatch& dispatch) const;

 private:
  struct Entry {
    Routine routine;
    u64 bytes = 0;
  };

  std::map<std::string, std::map<u64, Entry>, std::less<>> entries_;  // By function and offset.
};

struct CallState {
  struct Lane {
    const Call* calls = nullptr;
    // The outermost that it is inside.
    const Routine* routine = nullptr;
    const Call* routine_call = nullptr;
    std::vector<Input> arguments;
  };

  std::array<Lane, 32> lanes;
  u32 in_routine = 0;
};

// Whether it is the test that sends a division of floats to its slow path.
bool checks_division(const Site& site);

// Before an instruction that calls, follows a call or starts a routine.
void follow_calls(const Step& step);
// After that test, and after a comparison inside a routine.
void note_arguments(const Step& step);

}  // namespace wg::nan
