// What happened to one launch, from its image to its semaphore.
#pragma once

#include "records/profile.h"
#include "records/topic.h"

namespace wg::records {

struct ImageNote {
  std::string name;  // "sm_90"
  bool is_ptx = false, is_compressed = false, runs = false, chosen = false;
  u64 stored_bytes = 0, bytes = 0;

  void fields(auto& visit) { visit(name, is_ptx, is_compressed, runs, chosen, stored_bytes, bytes); }
};

// A method header with its data, or a field of the QMD.
struct DecodedWords {
  std::string place, words, meaning;

  void fields(auto& visit) { visit(place, words, meaning); }
};

struct BlockPlacement {
  u64 block = 0;
  u32 sm = 0;
  u64 start = 0, end = 0;  // Cycles.
};

// One line that a load asked for. Sectors are masks.
struct LineJourney {
  u64 address = 0;
  u32 lanes = 0;
  u8 sectors = 0, missed_l1 = 0, missed_l2 = 0;
  bool is_far = false;
  u32 slice = 0, cycles = 0;
};

struct LaunchStory {
  static constexpr Topic kTopic = Topic::kLaunchStory;

  LaunchProfile profile;
  u32 sm = 0;  // The GPU's architecture.

  std::string origin;
  std::vector<ImageNote> images;
  std::string ptx;  // A blob, if the fat binary has any.
  u64 stub = 0;     // 0 if the program got the kernel through the driver API.

  std::vector<u8> constants;  // Bank 0.
  u32 channel = 0, entry_index = 0;
  u64 entry = 0, pushbuffer = 0;
  u32 pushbuffer_words = 0;
  u32 qmd_version = 0;
  std::vector<DecodedWords> methods, qmd;

  std::vector<BlockPlacement> placements;
  u32 load_instruction = 0, load_cycle = 0, load_bytes = 0;
  std::vector<u64> load_addresses;  // Of its executing lanes.
  std::vector<LineJourney> load_lines;

  u32 context = 0;
  u64 submitted = 0, start = 0, end = 0;
  u64 semaphore = 0, semaphore_value = 0;

  void fields(auto& visit) {
    visit(profile, sm, origin, images, ptx, stub, constants, channel, entry_index, entry, pushbuffer, pushbuffer_words,
          qmd_version, methods, qmd, placements, load_instruction, load_cycle, load_bytes, load_addresses, load_lines,
          context, submitted, start, end, semaphore, semaphore_value);
  }
};

}  // namespace wg::records
