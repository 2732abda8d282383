// Where ptxas has put each register of PTX. With -G, a variable's location names one of those.
//
// The section .nv_debug_info_reg_sass has, for each function, its name, a count, and that many entries: which word of
// the register, the register's name, a class and a number, and two offsets. This was read off the cubins of our tests.
#pragma once

#include <map>

#include "code/binary/elf.h"
#include "command/debugger/values/value.h"

namespace wg::debugger {

class RegisterMap {
 public:
  // It has what comes before any corruption.
  explicit RegisterMap(const binary::Elf& cubin);

  // The parts that are live before the instruction at an offset. DWARF's number is the name's letters: 0x257231 is %r1.
  std::vector<Value::Piece> pieces_of(u64 number, u64 bytes, std::string_view function, u64 offset) const;

 private:
  struct Entry {
    u32 word = 0, home = 0;
    u32 first = 0, last = 0;  // The instruction at `first` may be the one that writes it.
  };

  std::map<std::pair<std::string, std::string>, std::vector<Entry>> entries_;  // By function and register.
};

}  // namespace wg::debugger
