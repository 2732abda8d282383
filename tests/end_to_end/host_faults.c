// A preloaded mock of a host in trouble, so that no test fills a real disk or needs a real container.
//
//   FULL_FILES  a pattern; a write to a file that matches gets half of its bytes through, and then finds the disk full
//   READ_ONLY   a pattern; nothing that matches can be made
//   MOCK_PROC   a folder whose `cgroup` and `mountinfo` stand in for those of /proc/self
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int matches(const char* variable, const char* path) {
  return getenv(variable) != NULL && fnmatch(getenv(variable), path, 0) == 0;
}

static int fail(int error) {
  errno = error;
  return -1;
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  char link[64], path[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0 || !matches("FULL_FILES", path))
    return syscall(SYS_write, descriptor, bytes, count);
  syscall(SYS_write, descriptor, bytes, count / 2);
  return fail(ENOSPC);
}

int mkostemp(char* pattern, int flags) {
  return matches("READ_ONLY", pattern) ? fail(EROFS) : mkostemps(pattern, 0, flags);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  if (flags & O_CREAT && matches("READ_ONLY", path)) return fail(EROFS);
  char mock[PATH_MAX];
  if (getenv("MOCK_PROC") != NULL && (!strcmp(path, "/proc/self/cgroup") || !strcmp(path, "/proc/self/mountinfo"))) {
    snprintf(mock, sizeof mock, "%s%s", getenv("MOCK_PROC"), strrchr(path, '/'));
    path = mock;
  }
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
