// Work that a channel has handed to an engine, and waits for.
#pragma once

#include <string>

#include "machine/hooks/timing.h"
#include "machine/sm/fault.h"
#include "support/diagnostic.h"

namespace wg::records {
class Sink;
}

namespace wg::device {

// What ends a context's life on the device.
struct Error {
  sm::Fault::Kind kind;
  std::string place;  // "kernel vadd, block (1, 0, 0), ..."
  std::string cause;
};

class Task {
 public:
  enum class Turn : u8 {
    kProgressed,
    kStalled,  // It may be waiting for another task.
  };

  virtual ~Task() = default;

  // The device's lock is held for all but `run`, which several threads may be in at once.
  virtual bool claim() = 0;
  // Throws Failure if the simulator itself cannot go on.
  virtual Turn run() = 0;
  // After each run. Returns true when the task has ended, which it does once.
  virtual bool release() = 0;
  virtual void abort() = 0;
  // Whether it can take no turn until something outside the device happens.
  virtual bool is_parked() const { return false; }
  // Whether it is watched in turn, but for now may run on every thread: see hooks/attempt.h.
  virtual bool is_attempt() const { return false; }
  // When the time is up, and no thread is in `run`.
  virtual void record_standing(records::Sink& /*sink*/) {}

  // After the end.
  virtual std::optional<Error> error() const = 0;
  virtual hooks::Nanoseconds finish(hooks::Timing& timing, hooks::Nanoseconds ready) = 0;
};

}  // namespace wg::device
