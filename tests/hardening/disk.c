// Preloaded, it spoils the disk under $DISK_FOLDER. $DISK_FAULT is "full", "read-only" or "kill", and a write that
// meets "full" or "kill" gets half way.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has(const char* fault, const char* path) {
  const char* folder = getenv("DISK_FOLDER");
  return !strcmp(getenv("DISK_FAULT"), fault) && !strncmp(path, folder, strlen(folder));
}

ssize_t write(int file, const void* bytes, size_t count) {
  char link[32], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  readlink(link, path, sizeof path - 1);
  if (!has("full", path) && !has("kill", path)) return syscall(SYS_write, file, bytes, count);
  syscall(SYS_write, file, bytes, count / 2);
  if (has("kill", path)) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return -1;
}

int open64(const char* path, int flags, mode_t mode) {
  if ((flags & O_ACCMODE) == O_RDONLY || !has("read-only", path)) return syscall(SYS_open, path, flags, mode);
  errno = EROFS;
  return -1;
}
