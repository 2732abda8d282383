// Where the warps of a launch stood when the time of `--timeout` was up.
#pragma once

#include <string>
#include <vector>

#include "records/topic.h"
#include "support/bits.h"

namespace wg::records {

// The moment at which devices stand still, in nanoseconds of the steady clock, which all processes share.
constexpr const char* kDeadlineVariable = "WARPGLASS_DEADLINE";

// All the warps that stand at one instruction for one reason.
struct WarpPlace {
  std::string function;  // Mangled.
  u64 offset = 0;
  std::string instruction;
  std::string wait;  // "on barrier 1, which 1 of 2 warps have reached"; empty for warps that can run.
  u64 warps = 0, blocks = 0;
  // The first of those blocks, a bit for each of its warps that is here, and the lanes of the first of those.
  Dim3 block;
  u32 warps_of_block = 0, lanes = 0;
  bool is_whole_warp = true;  // No lane of that warp stands elsewhere.
  // The reader fills these in.
  std::string file;
  u32 line = 0;

  void fields(auto& visit) {
    visit(function, offset, instruction, wait, warps, blocks, block, warps_of_block, lanes, is_whole_warp);
  }
};

struct Standing {
  static constexpr Topic kTopic = Topic::kStanding;

  std::string command, kernel, cubin;  // The kernel is mangled, and the cubin a blob of the spool.
  u64 blocks = 0, blocks_done = 0, blocks_resident = 0;
  std::vector<WarpPlace> places;  // Those with the most warps first.

  void fields(auto& visit) { visit(command, kernel, cubin, blocks, blocks_done, blocks_resident, places); }
};

struct Timeout {
  static constexpr int kExitStatus = 124;  // As timeout(1) has it.

  double seconds = 0;
  std::vector<Standing> launches;
};

}  // namespace wg::records
