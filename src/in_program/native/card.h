// The machine's real GPU, as the command sees it. Nothing here changes a setting of the card.
#pragma once

#include <map>

#include "in_program/native/library.h"
#include "records/measured.h"

namespace wg::native {

// The first that CUDA_VISIBLE_DEVICES leaves.
class Card {
 public:
  // Throws BadInput if there is none.
  Card();

  const std::string& name() const { return name_; }
  u32 sm() const { return sm_; }

  // Keeps every SM busy for 300 ms or more, so that the clocks have risen. Throws Stop.
  void warm_up();
  // What NVML cannot tell stays unknown.
  void observe(records::Conditions& conditions) const;

 private:
  Library driver_, nvml_;
  int device_ = 0;
  void* monitored_ = nullptr;
  std::string name_;
  u32 sm_ = 0;
  double warm_up_milliseconds_ = 0;
  bool holds_context_ = false;
};

// The variables under which a program's processes report to the spool. Throws Stop if our library is missing.
std::map<std::string, std::string> reporting_environment(const Path& library_folder);

}  // namespace wg::native
