// The launches and the results of one run of a program.
#pragma once

#include <array>
#include <map>
#include <set>

#include "records/results.h"

namespace wg::compare {

// One of something for A, and one for B.
template <class T>
using Both = std::array<T, 2>;
constexpr Both<size_t> kSides{0, 1};
constexpr Both<std::string_view> kSideNames{"A", "B"};

// A launch stands for all those of the run with the same kernel, shape, inputs and outputs.
struct Launch : records::CapturedLaunch {
  struct Repeat {
    u32 process = 0;
    u64 number = 0;
    double nanoseconds = 0;
  };

  std::vector<Repeat> repeats;
  u64 first_place = 0, last_place = 0;  // Among the launches of the run.
  bool is_read_back = false;            // The program copied some of what it wrote.

  std::vector<const records::BufferUse*> outputs() const;
  std::vector<const records::BufferUse*> inputs() const;
  // The parameter that holds a buffer's address.
  std::optional<u32> parameter_of(const records::BufferUse& buffer) const;
  // "parameter 2", "parameter 0 + 16", a variable's name, or "allocation 3".
  std::string name_of(const records::BufferUse& buffer) const;
};

struct Delivery : records::Delivery {
  u32 process = 0;
  u64 fetch = 0;  // Among the fetches of the run.
};

struct Printout : records::Printout {
  u32 process = 0;
};

// Sorts the threads of a run's processes in the order in which they were made.
std::array<u32, 3> thread_of(const records::Request& request, u32 process);

struct Run {
  std::vector<Launch> launches;           // By first place.
  u64 count = 0;                          // With the repeats.
  std::vector<std::string> stand_ins;     // The routines of closed libraries that it called.
  std::set<std::pair<u32, u32>> streams;  // Those that ran kernels, with their processes.

  std::vector<Delivery> deliveries;  // In the order in which they ran.
  std::vector<Printout> printouts;
  std::set<std::array<u64, 3>> unread;  // The process, the request and the allocation of each write that is unread.
  std::map<u64, u64> host_allocations;  // How many it made of each size.
  std::map<u32, u64> flushes;           // By process.
  // Why some results may be missing. Each follows "because".
  std::vector<std::string> gaps;

  void add(const records::CapturedLaunch& launch, u32 process);
  void mark_read_back(u32 process, u64 number);
  // The launch that stands for this one, or null.
  const Launch* find(u32 process, u64 number) const;

 private:
  std::map<std::string, size_t> by_content_;
  std::map<std::pair<u32, u64>, size_t> by_number_;
};

Run read_run(const Path& spool);
std::vector<records::Trail> read_trails(const Path& spool);

}  // namespace wg::compare
