// Processes that are forked before CUDA starts, and talk over a socket.
#pragma once

#include <cuda_runtime.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

#define MUST(call)                                               \
  do {                                                           \
    if (const int status = (call); status != 0) {                \
      printf("line %d: %s gives %d\n", __LINE__, #call, status); \
      exit(3);                                                   \
    }                                                            \
  } while (false)

struct Line {
  template <class T>
  void send(const T& value) const {
    if (write(socket, &value, sizeof value) != sizeof value) exit(4);
  }
  template <class T>
  T receive() const {
    T value;
    if (recv(socket, &value, sizeof value, MSG_WAITALL) != sizeof value) exit(4);
    return value;
  }
  // Returns when the other end has got here too.
  void meet() const {
    send('m');
    receive<char>();
  }

  void send_descriptor(int descriptor) const { pass(descriptor, true); }
  int receive_descriptor() const { return pass(-1, false); }

  int socket;

 private:
  int pass(int descriptor, bool sends) const {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{nullptr, 0, &data, 1, control, sizeof control};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    int* place = reinterpret_cast<int*>(CMSG_DATA(header));
    *place = descriptor;
    if ((sends ? sendmsg(socket, &message, 0) : recvmsg(socket, &message, 0)) != 1) exit(4);
    return *place;
  }
};

// Returns the worse of their statuses.
inline int in_two_processes(const std::function<void(Line)>& first, const std::function<void(Line)>& second) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  for (int side = 0; side < 2; ++side) {
    if (fork() != 0) continue;
    close(ends[1 - side]);
    (side == 0 ? first : second)({ends[side]});
    exit(0);
  }
  close(ends[0]);
  close(ends[1]);
  int worst = 0;
  for (int status; wait(&status) > 0;) worst = std::max(worst, WIFEXITED(status) ? WEXITSTATUS(status) : 128);
  return worst;
}
