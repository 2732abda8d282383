// The instructions of a module, each worked out once, as it is first dispatched.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "instruments/nan/form.h"
#include "instruments/nan/idioms.h"
#include "instruments/nan/routines.h"
#include "machine/hooks/operation.h"
#include "records/sink.h"

namespace wg::nan {

struct Site {
  enum class Role : u8 {
    kOther,  // Its results, if any, are no numbers that are followed.
    kArithmetic,
    kTest,  // A comparison, or a conversion to an integer.
    kBits,  // It may move a number, or a part of one.
    kShuffle,
    kReduction,
    kTransposition,
    kProduct,
    kAccess,
    kTensorMemory,
  };

  bool writes_to(Slot slot) const { return std::ranges::count(writes, slot) != 0; }

  Role role = Role::kOther;
  bool is_call = false, follows_call = false;
  bool is_guarded = false, is_move = false, is_select = false;
  bool overwrites_operand = false;
  std::vector<Slot> reads, writes;
  std::optional<u32> immediate;
  hooks::Arithmetic arithmetic;
  hooks::Pipe pipe = hooks::Pipe::kNone;

  Form form;                    // Of a product, it has only the results.
  std::vector<Field> compared;  // Of a comparison of floats, and of the test before a division.
  std::vector<Slot> data;       // What it stores, if that is no zero.
  Idiom idiom;
  std::optional<Routine> routine;  // That starts here.

  u32 pc = 0;
  std::string_view cubin, function;
  u64 offset = 0;
  std::string text;
};

// One device uses a module, and runs one watched launch at a time.
class Sites {
 public:
  Sites(const hooks::ModuleFacts& module, records::Sink& sink);

  const Site& at(const hooks::Dispatch& dispatch) {
    const u32 pc = dispatch.pc();
    return pc < by_pc_.size() && by_pc_[pc] != nullptr ? *by_pc_[pc] : add(dispatch);
  }
  // Null if it has never been dispatched.
  const Site* find(u32 pc) const { return pc < by_pc_.size() ? by_pc_[pc].get() : nullptr; }

  // The stack of calls after one more.
  const Call* after_call(const Call* calls, const Site& site);

 private:
  const Site& add(const hooks::Dispatch& dispatch);

  std::string cubin_;
  RoutineTable routines_;
  std::set<std::string, std::less<>> functions_;
  std::vector<std::unique_ptr<Site>> by_pc_;
  std::set<Call> calls_;
};

}  // namespace wg::nan
