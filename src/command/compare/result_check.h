// Compares what two runs end with, whatever launches led there.
#pragma once

#include "command/compare/printouts.h"
#include "command/compare/request.h"
#include "command/compare/results.h"

namespace wg::compare {

// The elements of one type in a pair of results.
struct ComparedResult {
  Both<std::shared_ptr<const Result>> results;  // One is null if the other has no partner.
  ElementType element;
  Difference difference;
  u64 shown = 0;  // The offset of the first element that differs, or else of the first.

  // "fetch 0", or "fetch 0 / managed allocation 2".
  std::string name() const;
  const records::Origin* origin(size_t side) const;
};

struct ResultCheck {
  std::vector<ComparedResult> compared;
  // How the two have the same bytes in another order or place, if they do. Then `compared` may show differences.
  std::string disorder;
  bool is_concurrent = false;     // That order may be chance: several threads or processes of the host have results.
  Both<u64> repeats{};            // Left out, as they put into the host's memory what was there.
  Both<u64> unread{};             // Left out, as the host never touched them and the other side has no such memory.
  bool has_kernels_work = false;  // Some result comes from memory that a kernel or a stand-in writes.
  PrintCheck printed;

  Totals totals() const;
};

// Adds the choices of type that it used. Throws Stop if the store fails.
ResultCheck check_results(const Both<const Run*>& runs, const Request& request, std::set<const TypeChoice*>& used);

// The kernel, "a fill" or a stand-in's routine. Empty if it is not known.
std::string writer_name(const Run& run, const records::Origin* origin);
// The launch of an origin and its buffer. Either may be null.
std::pair<const Launch*, const records::BufferUse*> writer_of(const Run& run, const records::Origin& origin);

// Whether a second run of a program ended as the first did.
bool end_alike(const Run& first, const Run& again);

}  // namespace wg::compare
