// nvdisasm takes as long to start as to decode 300 KB. So a process queues the functions that it will need, and the
// first that it cannot do without takes them all through one run.
#pragma once

#include <atomic>
#include <memory>

#include "code/toolkit/disassembler.h"

namespace wg::toolkit {

// Any thread may use it.
class QueuedListing {
 public:
  // It is ready at once if the disk cache has it. Otherwise it is in the queue for as long as somebody holds it.
  static std::shared_ptr<QueuedListing> ask_for(std::shared_ptr<const Disassembler> disassembler, std::string function,
                                                std::string code);

  bool is_ready() const { return is_ready_.load(std::memory_order_acquire); }
  // Runs nvdisasm if it is not ready. Throws Stop.
  const std::string& lines();

 private:
  QueuedListing(std::shared_ptr<const Disassembler> disassembler, std::string function, std::string code)
      : disassembler_(std::move(disassembler)), function_(std::move(function)), code_(std::move(code)) {}

  std::vector<std::shared_ptr<QueuedListing>> take_companions() const;
  void set(std::string lines);

  std::shared_ptr<const Disassembler> disassembler_;
  std::string function_, code_, lines_;
  std::atomic<bool> is_ready_ = false;
};

}  // namespace wg::toolkit
