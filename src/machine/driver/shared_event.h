// An event that several processes record and wait for. Its semaphores lie in a file that all of them map.
#pragma once

#include "machine/driver/foreign_file.h"
#include "machine/driver/marker.h"

namespace wg::driver {

// It needs the driver's lock.
class SharedEvent {
 public:
  struct Handle {
    FileName file;
    u64 offset = 0;
    u64 kind = 0;  // Tells a handle from other bytes.

    bool is_well_formed() const;
  };

  // These throw Error. The first makes a new event, and the second opens another process's.
  explicit SharedEvent(Memory& memory);
  SharedEvent(Memory& memory, const Handle& handle);

  const Handle& handle() const { return handle_; }

  // For a stream to release, as the event's new record.
  Marker next();
  // The latest record of any process; null if there is none. If that process ends short of it, the run stops.
  Marker latest() const;

 private:
  struct State;

  Marker marker_of(u64 record) const;

  Handle handle_;
  State* state_;
};

}  // namespace wg::driver
