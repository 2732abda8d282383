// The socket between the debugger and one process. Both ends are of one release, so messages have no version.
#pragma once

#include <exception>
#include <variant>

#include "records/packing.h"
#include "support/descriptor.h"

namespace wg::wire {

// The other end has gone.
struct Closed : std::exception {};

class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}
  // Throws Closed if nobody listens.
  static Connection to(const std::string& name);

  int descriptor() const { return socket_.number(); }
  bool has_message() const;

  // These throw Closed.
  template <class Message>
  void send(const Message& message) {
    records::Packer packer;
    packer(message);
    send_bytes(packer.bytes());
  }
  template <class... Kinds>
  void send(const std::variant<Kinds...>& message) {
    records::Packer packer;
    std::visit([&](const auto& kind) { packer(static_cast<u8>(message.index()), kind); }, message);
    send_bytes(packer.bytes());
  }

  template <class Message>
  Message receive() {
    const std::string bytes = receive_bytes();
    records::Unpacker unpacker(bytes);
    Message message{};
    unpack(unpacker, message);
    return message;
  }

 private:
  template <class Message>
  static void unpack(records::Unpacker& unpacker, Message& message) {
    unpacker(message);
  }
  template <class... Kinds>
  static void unpack(records::Unpacker& unpacker, std::variant<Kinds...>& message) {
    const u8 wanted = unpacker.next<u8>();
    u8 index = 0;
    const bool is_known = ((index++ == wanted && (message = unpacker.next<Kinds>(), true)) || ...);
    if (!is_known) throw Closed();
  }

  void send_bytes(std::string_view bytes) const;
  std::string receive_bytes() const;

  Descriptor socket_;
};

// Its name is abstract, so it needs no file. Anyone can learn such a name, so only the same user's processes get in.
class Listener {
 public:
  // Throws Stop.
  Listener();

  const std::string& name() const { return name_; }
  int descriptor() const { return socket_.number(); }
  std::optional<Connection> accept() const;

 private:
  Descriptor socket_;
  std::string name_;
};

}  // namespace wg::wire
