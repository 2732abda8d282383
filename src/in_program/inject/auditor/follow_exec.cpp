// The replacements run in the child of a fork or vfork, perhaps on posix_spawn's 32 KiB of stack. So they take no lock,
// and leave the heap alone.
#include "in_program/inject/auditor/follow_exec.h"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <cerrno>

#include "in_program/inject/auditor/c_library.h"
#include "in_program/inject/auditor/inheritance.h"
#include "records/alarm.h"
#include "records/settings.h"
#include "support/text.h"

namespace wg::inject {
namespace {

constexpr u64 kMostOnStack = 12 * kKiB;

struct Follower {
  Inheritance inheritance;
  int* (*program_errno)();  // The auditor has a C library of its own, and so another errno.
};

const Follower* follower = nullptr;

// As execveat takes them.
struct Exec {
  int folder;
  const char* path;
  char* const* arguments;
  char* const* environment;
  int flags;
};

bool heeds_privilege_bits(const Exec& exec) {
  struct statvfs mount {};
  const bool is_nosuid = statvfs(exec.path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0;
  return !is_nosuid && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

// The loader ignores LD_AUDIT in a program that starts with other rights than its real user's.
bool starts_in_secure_mode(const Exec& exec, const struct stat& file) {
  const bool sets_user = (file.st_mode & S_ISUID) != 0 && heeds_privilege_bits(exec);
  const bool sets_group = (file.st_mode & S_ISGID) != 0 && heeds_privilege_bits(exec);
  if ((sets_user ? file.st_uid : geteuid()) != getuid() || (sets_group ? file.st_gid : getegid()) != getgid())
    return true;
  return getuid() != 0 && getxattr(exec.path, "security.capability", nullptr, 0) > 0 && heeds_privilege_bits(exec);
}

// Null if it can be followed, or would not start.
const char* why_unfollowable(const Exec& exec) {
  struct stat file {};
  if (fstatat(exec.folder, exec.path, &file, exec.flags) != 0 || !S_ISREG(file.st_mode)) return nullptr;
  if ((file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) return nullptr;
  if (starts_in_secure_mode(exec, file))
    return "it starts with other rights than its user's, as sudo does, and the loader then keeps warpglass out";
  if (access(follower->inheritance.auditor(), R_OK) != 0)
    return "its user cannot read warpglass's libraries, or its root folder lacks them";
  return nullptr;
}

void report_escape(const Exec& exec, const char* cause) {
  std::array<char, records::kLongestCommand + 1> command{};
  size_t length = 0;
  for (char* const* word = exec.arguments; word != nullptr && *word != nullptr && length + 1 < command.size(); ++word) {
    if (length != 0) command[length++] = ' ';
    length += std::string_view(*word).copy(&command[length], command.size() - 1 - length);
  }
  records::raise_alarm(follower->inheritance.setting(records::kAlarmVariable),
                       {.kind = "escape",
                        .what = "a process has left the simulation",
                        .cause = cause,
                        .remedy = "start warpglass after the change of user or root, or add --allow escape if that "
                                  "process has no use for the GPU",
                        .command = command.data()});
}

// It returns only if it fails.
int execute(const Exec& exec) {
  if (exec.folder == AT_FDCWD && exec.flags == 0) {
    syscall(SYS_execve, exec.path, exec.arguments, exec.environment);
  } else {
    syscall(SYS_execveat, exec.folder, exec.path, exec.arguments, exec.environment, exec.flags);
  }
  *follower->program_errno() = errno;
  return -1;
}

int execute_followed(Exec exec) {
  const Inheritance& inheritance = follower->inheritance;
  if (inheritance.is_declined_by(exec.environment)) return execute(exec);
  if (const char* cause = why_unfollowable(exec)) {
    report_escape(exec, cause);
    return execute(exec);
  }
  const size_t bytes = inheritance.room_to_complete(exec.environment);
  if (bytes == 0) return execute(exec);
  // After a vfork, a mapping would stay behind in the parent. So only an environment that is huge gets one.
  const bool is_mapped = bytes > kMostOnStack;
  void* room =
      is_mapped ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : alloca(bytes);
  if (room == MAP_FAILED) {
    *follower->program_errno() = ENOMEM;
    return -1;
  }
  exec.environment = inheritance.completed(exec.environment, room);
  execute(exec);
  if (is_mapped) munmap(room, bytes);
  return -1;
}

int followed_execve(const char* path, char* const* arguments, char* const* environment) {
  return execute_followed({AT_FDCWD, path, arguments, environment, 0});
}

int followed_execveat(int folder, const char* path, char* const* arguments, char* const* environment, int flags) {
  return execute_followed({folder, path, arguments, environment, flags});
}

int followed_fexecve(int file, char* const* arguments, char* const* environment) {
  return execute_followed({file, "", arguments, environment, AT_EMPTY_PATH});
}

}  // namespace

void follow_exec(const LoadedFile& c_library, const std::string& folder) {
  if (follower != nullptr || !environment(records::kSpoolVariable)) return;
  const u64 errno_location = address_in(c_library, "__errno_location");
  if (errno_location == 0) return;
  follower = new Follower{Inheritance(folder), reinterpret_cast<int* (*)()>(pointer_to(errno_location))};
  replace(c_library, "execve", reinterpret_cast<u64>(followed_execve));
  replace(c_library, "execveat", reinterpret_cast<u64>(followed_execveat));
  replace(c_library, "fexecve", reinterpret_cast<u64>(followed_fexecve));
}

}  // namespace wg::inject
