// Where undefined values entered a program. One is reported only if it reaches a result, a branch or an address.
#pragma once

#include "instruments/check/process/definedness.h"
#include "instruments/check/process/sites.h"

namespace wg::check {

class TaintSources {
 public:
  explicit TaintSources(Findings& findings) : findings_(findings) {}

  // The taint of what a site gives. `describe` is called for a site's first only, and supplies the finding that the
  // value may become: its kind, its first party and its memory.
  template <class Describe>
  Taint taint_from(const Site& site, Describe describe) {
    const auto known = numbers_.find(&site);
    return known != numbers_.end() ? known->second : add(site, describe());
  }

  bool is_reported(Taint taint) const { return sources_[taint >> 1].parties.empty(); }
  // `what` completes "it reaches ...".
  void report(Taint taint, std::string_view what, Party sink);
  // A site that has been reported starts a new origin. Values that it gave before stay reported.
  void forget_reported();

 private:
  Taint add(const Site& site, records::Finding finding);

  Findings& findings_;
  std::unordered_map<const Site*, Taint> numbers_;
  std::vector<records::Finding> sources_{1};
};

}  // namespace wg::check
