// A line to the `warpglass` command that needs no file. So it works on a full disk, and in a process that has become
// another user or changed its root.
//
// The command listens on a datagram socket with an abstract name. Anyone can learn such a name, so each message starts
// with a secret that only the run's own processes have. The variable holds the name, and then the secret.
//
// This file is for any process in any state: it needs no C++ runtime, takes no lock and allocates nothing.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>

namespace wg::records {

constexpr const char* kAlarmVariable = "WARPGLASS_ALARM";
constexpr size_t kAlarmNameLength = 26;
constexpr size_t kLongestAlarmField = 4096, kLongestCommand = 200;

// The fields of a Record. With no kind, it only has the command look at the spool now.
struct Alarm {
  const char *kind = "", *what = "", *cause = "", *remedy = "", *command = "";
};

struct AlarmAddress {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + kAlarmNameLength;

  explicit AlarmAddress(const char* line) { std::memcpy(&address.sun_path[1], line, kAlarmNameLength); }
};

// `line` is the variable's value, or null. The message is that value and the fields, each ended by a null byte.
inline bool raise_alarm(const char* line, const Alarm& alarm) {
  if (line == nullptr || std::strlen(line) <= kAlarmNameLength) return false;
  const std::array fields{line, alarm.kind, alarm.what, alarm.cause, alarm.remedy, alarm.command};
  std::array<iovec, 2 * fields.size()> parts{};
  for (size_t i = 0; i < fields.size(); ++i) {
    parts[2 * i] = {const_cast<char*>(fields[i]), strnlen(fields[i], kLongestAlarmField)};
    parts[2 * i + 1] = {const_cast<char*>(""), 1};
  }
  AlarmAddress to(line);
  msghdr message{};
  message.msg_name = &to.address;
  message.msg_namelen = to.length;
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return false;
  const bool is_sent = sendmsg(descriptor, &message, MSG_NOSIGNAL) > 0;
  close(descriptor);
  return is_sent;
}

}  // namespace wg::records
