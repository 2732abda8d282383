#include "command/cli/alarm_line.h"

#include <sys/random.h>

#include "records/alarm.h"

namespace wg::cli {
namespace {

constexpr size_t kFields = 6;

// std::random_device would raise the C library that the wheel needs to 2.36.
std::string random_digits() {
  u64 bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
    throw Stop({"cannot draw a random name", system_error_text(), "allow the system call getrandom"});
  return text("{:016x}", bits);
}

// Returns the length, or -1 if nothing has come. `enclosed` is the one descriptor that may come with it, or -1.
ssize_t receive_from(int socket, std::string& message, int& enclosed) {
  iovec part{message.data(), message.size()};
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof enclosed)> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = length < 0 ? nullptr : CMSG_FIRSTHDR(&header);
  enclosed = rights != nullptr && rights->cmsg_type == SCM_RIGHTS ? load<int>(CMSG_DATA(rights)) : -1;
  return length;
}

// Unlike `split`, it keeps empty ones.
std::array<std::string, kFields> fields_of(std::string_view message) {
  std::array<std::string, kFields> fields;
  for (std::string& field : fields) {
    field = message.substr(0, message.find('\0'));
    message.remove_prefix(std::min(field.size() + 1, message.size()));
  }
  return fields;
}

}  // namespace

Question::~Question() { close(socket_); }

// An asker that has stopped reading must not hold the command for ever.
void Question::answer(std::string_view words) const {
  constexpr timeval kPatience{.tv_sec = 30};
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  while (!words.empty()) {
    const ssize_t sent = send(socket_, words.data(), words.size(), MSG_NOSIGNAL);
    if (sent <= 0) return;
    words.remove_prefix(static_cast<size_t>(sent));
  }
}

AlarmLine::AlarmLine() : descriptor_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const std::string name = "warpglass-" + random_digits();
  const records::AlarmAddress own(name.c_str());
  if (bind(descriptor_, reinterpret_cast<const sockaddr*>(&own.address), own.length) == 0)
    setting_ = name + random_digits() + random_digits();
}

AlarmLine::~AlarmLine() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool AlarmLine::receive() {
  std::string message(kFields * (records::kLongestAlarmField + 1), '\0');
  bool has_news = false;
  while (true) {
    int enclosed = -1;
    const ssize_t length = receive_from(descriptor_, message, enclosed);
    if (length < 0) return has_news;
    const auto [line, kind, what, cause, remedy, command] = fields_of({message.data(), static_cast<size_t>(length)});
    if (line != setting_) {
      if (enclosed >= 0) close(enclosed);
      continue;
    }
    if (enclosed >= 0) {
      questions_.emplace_back(what, enclosed);
      continue;
    }
    has_news = true;
    if (!kind.empty()) records_.push_back({records::kind_named(kind), {what, cause, remedy}, command});
  }
}

}  // namespace wg::cli
