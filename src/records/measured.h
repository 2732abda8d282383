// What a real card reports of a run, through CUPTI and NVML.
#pragma once

#include <array>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "records/topic.h"
#include "support/files.h"

namespace wg::records {

// The library that reports, in a program that runs on a real card, loads CUPTI from here.
constexpr const char* kCuptiVariable = "WARPGLASS_CUPTI";

struct MeasuredSpan {
  enum class Kind : u8 { kKernel, kCopyToDevice, kCopyToHost, kCopyWithin, kFill, kCall, kJit };

  Kind kind = Kind::kKernel;
  std::string name;        // A kernel's is mangled.
  u64 start = 0, end = 0;  // In nanoseconds, on one clock for host and device.
  u32 device = 0;
  u32 lane = 0;         // The host's thread, or the stream; 0 for the default stream.
  u32 correlation = 0;  // Work has that of the call that submitted it.
  u64 bytes = 0;
  Dim3 grid, block;
  u32 registers = 0;
  // The reader fills these in. Kernels are numbered in the order of their submission.
  u32 process = 0;
  u64 number = 0;

  double nanoseconds() const { return static_cast<double>(end - start); }
  void fields(auto& visit) { visit(kind, name, start, end, device, lane, correlation, bytes, grid, block, registers); }
};

// As many as CUPTI has handed over at once.
struct MeasuredSpans {
  static constexpr Topic kTopic = Topic::kMeasured;

  std::vector<MeasuredSpan> spans;

  void fields(auto& visit) { visit(spans); }
};

// By process, then in the order of submission.
std::vector<MeasuredSpan> read_measured(const Path& spool);

// What the card was like while it was measured.
struct Conditions {
  struct Range {
    double least = std::numeric_limits<double>::infinity(), most = -least;

    void add(double value) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    bool is_known() const { return least <= most; }
  };

  std::string gpu, driver;
  double warm_up_milliseconds = 0;
  Range sm_mhz, memory_mhz, celsius, watts, other_processes;
  std::set<std::string> throttling;
  std::array<double, 2> jit_nanoseconds{};  // The most in any run of A, and of B.
};

}  // namespace wg::records
