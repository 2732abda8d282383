// A stream is a channel, plus CUDA's rules for the legacy default stream.
#pragma once

#include "driver/commands.h"
#include "driver/marker.h"

namespace wg::driver {

class Stream {
 public:
  enum class Kind : u8 { kLegacy, kBlocking, kNonBlocking };

  Stream(Context& context, Kind kind, int priority);

  Context& context() const { return context_; }
  Kind kind() const { return kind_; }
  int priority() const { return priority_; }
  u64 id() const { return id_; }

  // These may block, without the driver's lock, while the channel is full. A copy to or from pageable memory
  // returns only when the program may use that memory again.
  void enqueue(const Command& command);
  Marker record();
  void wait_for(const Marker& marker);

  // For the legacy stream, these cover every blocking stream.
  bool is_idle();
  void synchronize();

  // Its own work alone.
  bool is_drained();
  void drain();

 private:
  void submit(const KernelLaunch& launch);
  void submit(const Copy& copy);
  void submit(const Fill& fill);
  void submit(const HostCall& call);
  void submit_lines(const Region& to, const Region& from, const Extent& extent, const Fill* fill);
  void stage(const Copy& copy);

  void order_after_implicit_dependencies();
  void make_room(u64 attachment_bytes = 0);
  Marker release();
  void acquire(const Marker& marker);

  Context& context_;
  Kind kind_;
  int priority_;
  u64 id_;
  Pushbuffer channel_;
  u64 operations_ = 0;  // What the program has put into it.
  // Of a blocking stream: how many of its operations the legacy stream has waited for, and the other way round.
  u64 seen_by_legacy_ = 0, seen_of_legacy_ = 0;
};

}  // namespace wg::driver
