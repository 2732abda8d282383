// Datagrams between the processes of one user, over local sockets that have no file. Bulk data goes with them as a file
// in memory that has no name. So nothing stays behind, however the processes end.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/bytes.h"
#include "support/descriptor.h"

namespace wg::collectives {

// Bytes that stay as they are for as long as any process holds them.
class Payload {
 public:
  // These throw Stop. The first copies, and the second takes a file that has come.
  explicit Payload(Bytes content);
  explicit Payload(const Descriptor& file);
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload();

  Bytes bytes() const { return bytes_; }
  // Only its maker can send it, until it closes the file. A process has few descriptors.
  const Descriptor& file() const { return file_; }
  void close_file() { file_ = Descriptor(); }

 private:
  void load_from(const Descriptor& file);

  Descriptor file_;
  std::vector<u8> copy_;  // Of a small one, as a process has only so many mappings.
  Bytes bytes_;
};

struct Datagram {
  std::string content;
  std::shared_ptr<const Payload> payload;  // May be null.
};

class Mailbox {
 public:
  // Empty if another has the name. Throws Stop.
  static std::optional<Mailbox> open(u64 name);
  static bool exists(u64 name);

  // False if there is no such mailbox, or if it is full and `may_wait` is false.
  bool send(u64 to, const Datagram& datagram, bool may_wait = true) const;
  std::optional<Datagram> receive(int patience_ms) const;
  void close() { socket_ = Descriptor(); }

 private:
  explicit Mailbox(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

u64 random_name();

}  // namespace wg::collectives
