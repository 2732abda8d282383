// A client times its own code by the host's real clock, and drops records that lie outside its window. So work keeps
// its simulated length and order, and is placed in real time.
#pragma once

#include "in_program/api/cupti/entry.h"
#include "machine/hooks/timing.h"

namespace wg::api::cupti {

using hooks::Nanoseconds;

// Since 1970, but never set back.
Nanoseconds real_now();

struct Span {
  Nanoseconds start = 0, end = 0;
};

// Work starts after the call that queued it, and after all that had ended by its simulated start.
Span place(const hooks::Booking& booking, Nanoseconds queued);
// Waits for the real end of the work that has ended by this simulated time. It has seldom to wait, as simulating is
// slow.
void catch_up_with(Nanoseconds simulated);

// Null for the real clock itself.
void set_clients_clock(CUpti_TimestampCallbackFunc clock);
u64 clients_now();

// Turns real times of the recent past into readings of the client's clock, whose unit is not known.
class ClientsTime {
 public:
  ClientsTime();
  u64 operator()(Nanoseconds real) const;

 private:
  Nanoseconds real_ = 0;
  u64 reading_ = 0;
  long double rate_ = 1;
};

}  // namespace wg::api::cupti
