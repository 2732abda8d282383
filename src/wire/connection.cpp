#include "wire/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/diagnostic.h"

namespace wg::wire {
namespace {

constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;
// Above those that programs count on getting, and below the usual limit.
constexpr int kOutOfTheWay = 900;

bool is_own_user(int socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

void receive_all(int socket, void* data, size_t size) {
  for (auto* rest = static_cast<char*>(data); size != 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, rest, size, 0));
    if (count <= 0) throw Closed();
    rest += count;
    size -= static_cast<size_t>(count);
  }
}

}  // namespace

Connection Connection::to(const std::string& name) {
  Descriptor own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  if (connect(own.number(), reinterpret_cast<const sockaddr*>(&address), kNameOffset + low_word(length)) != 0 ||
      !is_own_user(own.number()))
    throw Closed();
  Descriptor moved(fcntl(own.number(), F_DUPFD_CLOEXEC, kOutOfTheWay));
  return Connection(std::move(moved.is_open() ? moved : own));
}

bool Connection::has_message() const {
  pollfd source{socket_.number(), POLLIN, 0};
  return poll(&source, 1, 0) == 1;
}

void Connection::send_bytes(std::string_view bytes) const {
  std::string whole(sizeof(u64), '\0');
  store<u64>(whole.data(), bytes.size());
  whole += bytes;
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count <= 0) throw Closed();
    rest.remove_prefix(static_cast<size_t>(count));
  }
}

std::string Connection::receive_bytes() const {
  u64 size = 0;
  receive_all(socket_.number(), &size, sizeof size);
  std::string bytes(size, '\0');
  receive_all(socket_.number(), bytes.data(), size);
  return bytes;
}

// Bound with no name, a socket gets a fresh abstract one.
Listener::Listener() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (bind(socket_.number(), generic, sizeof address.sun_family) != 0 || listen(socket_.number(), SOMAXCONN) != 0 ||
      getsockname(socket_.number(), generic, &length) != 0)
    throw Stop({"cannot listen for the program", system_error_text(), "allow local sockets"});
  name_.assign(&address.sun_path[1], length - kNameOffset);
}

std::optional<Connection> Listener::accept() const {
  Descriptor other(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!other.is_open() || !is_own_user(other.number())) return std::nullopt;
  return Connection(std::move(other));
}

}  // namespace wg::wire
