#include "in_program/collectives/mailbox.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>
#include <random>
#include <thread>

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/host_limits.h"

namespace wg::collectives {
namespace {

constexpr size_t kLongestDatagram = 64 * kKiB, kLargestCopied = 64 * kKiB;

Stop refusal_of(std::string_view what) {
  return Stop({text("the host refuses {} for NCCL's stand-in", what), system_error_text(),
               "raise the limits on open files, file size and memory"});
}

// A name that starts with a zero byte is in no file system.
sockaddr_un address_named(u64 name) {
  sockaddr_un address{AF_UNIX};
  text("warpglass-nccl-{:016x}", name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

Descriptor make_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!made.is_open()) throw refusal_of("a local socket");
  return made;
}

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(ucred))> bytes{};
};

}  // namespace

Payload::Payload(Bytes content) : file_(memfd_create("warpglass", MFD_CLOEXEC)) {
  claim_host_memory(content.size());
  if (!file_.is_open() || !write_all(file_.number(), as_text(content))) throw refusal_of("memory");
  load_from(file_);
}

Payload::Payload(const Descriptor& file) { load_from(file); }

void Payload::load_from(const Descriptor& file) {
  struct stat status {};
  if (fstat(file.number(), &status) != 0) throw refusal_of("a file");
  const auto size = static_cast<size_t>(status.st_size);
  if (size <= kLargestCopied) {
    copy_.resize(size);
    if (pread(file.number(), copy_.data(), size, 0) != status.st_size) throw refusal_of("a file");
    bytes_ = copy_;
    return;
  }
  const void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (data == MAP_FAILED) throw refusal_of("memory");
  bytes_ = {static_cast<const u8*>(data), size};
}

Payload::~Payload() {
  if (bytes_.size() > kLargestCopied) munmap(const_cast<u8*>(bytes_.data()), bytes_.size());
}

std::optional<Mailbox> Mailbox::open(u64 name) {
  Descriptor made = make_socket();
  const int yes = 1;
  setsockopt(made.number(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  const sockaddr_un address = address_named(name);
  if (bind(made.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return Mailbox(std::move(made));
  if (errno == EADDRINUSE) return std::nullopt;
  throw refusal_of("a local socket");
}

bool Mailbox::exists(u64 name) {
  const sockaddr_un address = address_named(name);
  return connect(make_socket().number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool Mailbox::send(u64 to, const Datagram& datagram, bool may_wait) const {
  sockaddr_un address = address_named(to);
  iovec content{const_cast<char*>(datagram.content.data()), datagram.content.size()};
  msghdr message{&address, sizeof address, &content, 1};
  Control control;
  if (datagram.payload != nullptr) {
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(sizeof(int));
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    store(CMSG_DATA(header), datagram.payload->file().number());
  }
  while (sendmsg(socket_.number(), &message, MSG_NOSIGNAL | (may_wait ? 0 : MSG_DONTWAIT)) < 0) {
    if (errno == ECONNREFUSED || errno == EPIPE || !may_wait) return false;
    // A user may have only so many descriptors on their way.
    if (errno != EINTR && errno != ETOOMANYREFS) throw refusal_of("a message");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

// Anyone on the machine can send to such a socket, so what other users send is dropped.
std::optional<Datagram> Mailbox::receive(int patience_ms) const {
  pollfd readable{socket_.number(), POLLIN, 0};
  if (poll(&readable, 1, patience_ms) <= 0) return std::nullopt;
  std::string buffer(kLongestDatagram, '\0');
  iovec content{buffer.data(), buffer.size()};
  Control control;
  msghdr message{nullptr, 0, &content, 1, &control, sizeof control};
  const ssize_t size = recvmsg(socket_.number(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return std::nullopt;

  Descriptor file;
  bool is_own_users = false;
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_type == SCM_RIGHTS) file = Descriptor(load<int>(CMSG_DATA(header)));
    if (header->cmsg_type == SCM_CREDENTIALS) is_own_users = load<ucred>(CMSG_DATA(header)).uid == getuid();
  }
  if (!is_own_users) return std::nullopt;
  errno = EMFILE;
  if ((message.msg_flags & (MSG_CTRUNC | MSG_TRUNC)) != 0) throw refusal_of("a descriptor");
  return Datagram{buffer.substr(0, static_cast<size_t>(size)),
                  file.is_open() ? std::make_shared<const Payload>(file) : nullptr};
}

u64 random_name() {
  std::random_device entropy;
  return join(entropy(), entropy());
}

}  // namespace wg::collectives
