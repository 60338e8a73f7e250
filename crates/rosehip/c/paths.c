// The part of the preloaded library that shows the emulated GPUs where the Linux driver would. It stands before the C
// library's functions that take a path, and leads those in question to a tree of files that the core writes.
//
// It includes no header that declares those functions, since it gives them all one signature.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "names.h"

char *getenv(const char*), *stpcpy(char*, const char*);
size_t strlen(const char*);
long syscall(long, ...);
void warn_of_amds_library(void);
// musl lacks it, and loads this library too.
#pragma weak dlvsym

enum { LONGEST_PATH = 4096 };

// Each of the functions takes at most six integers or pointers, and returns one.
typedef long Function(long, long, long, long, long, long);

static const char DEVICE[] = "/dev/kfd";
// These are ours even if the machine has the driver.
static const char* const OF_DRIVER[] = {DEVICE, "/sys/class/kfd", "/sys/devices/virtual/kfd", "/sys/module/amdgpu"};
// A bus number follows each. These are ours only where the machine has no device at that address.
static const char* const OF_PCI[] = {"/sys/class/pci_bus/0000:", "/sys/bus/pci/devices/0000:", "/sys/devices/pci0000:"};

static bool exists(const char* path) { return syscall(SYS_access, path, 0) == 0; }

static bool is_of_driver(const char* path) {
  for (size_t index = 0; index < sizeof OF_DRIVER / sizeof *OF_DRIVER; index++) {
    const char* rest = after(path, OF_DRIVER[index]);
    if (rest && (!*rest || *rest == '/')) return true;
  }
  return false;
}

static bool is_of_pci(const char* path) {
  for (size_t index = 0; index < sizeof OF_PCI / sizeof *OF_PCI; index++)
    if (after(path, OF_PCI[index])) return true;
  return false;
}

static bool may_be_ours(const char* path) {
  return path && (is_of_driver(path) || is_of_pci(path)) && strlen(path) < LONGEST_PATH / 2;
}

// Whether the machine has the device that a path under OF_PCI names. Its address is the last "0000:" with a "." in it.
static bool has_device(const char* path) {
  char folder[] = "/sys/bus/pci/devices/0000:00:00.0";
  const char* address = NULL;
  for (const char* at = path; *at; at++)
    if (after(at, "/0000:") && strlen(at) > 12 && at[11] == '.') address = at + 1;
  if (!address) return exists(path);
  char* place = (char*)file_name(folder);
  while (*place) *place++ = *address++;
  return exists(folder);
}

// Null if it cannot be made. Threads that race here get the same tree.
static const char* tree(bool is_for_pci) {
  static const char* _Atomic made;
  const char* folder = getenv(LIBRARIES_VARIABLE);
  if (made || !folder) return made;
  void* core = dlopen(CORE ".so", RTLD_LAZY);
  const char* (*make)(const char*, bool) = core ? dlsym(core, "rosehip_make_sysfs") : NULL;
  const char* root = make ? make(folder, is_for_pci) : NULL;
  return root && strlen(root) < LONGEST_PATH / 2 ? made = root : NULL;
}

static const char* lead(const char* path, char room[LONGEST_PATH]) {
  const int error = errno;
  const bool is_pci = is_of_pci(path);
  const char* root = is_pci && has_device(path) ? NULL : tree(is_pci);
  if (root) stpcpy(stpcpy(room, root), path);
  const bool is_ours = root && (!is_pci || exists(room));
  if (after(path, DEVICE)) warn_of_amds_library();
  errno = error;
  return is_ours ? room : path;
}

// dlsym may give an old version of a function that has two, and does not give one that is kept only for old programs.
static Function* next(const char* name, const char* version) {
  return *version && dlvsym ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
}

// The columns are the name, the path's place among the arguments, the version if it matters, and a system call. That
// serves calls before the constructor has run: allocators make them, and dlsym may allocate.
#define FUNCTIONS(F)                                                                                                \
  F(open, 0, "", SYS_open) F(open64, 0, "", SYS_open) F(__open_2, 0, "", 0) F(__open64_2, 0, "", 0)                 \
  F(openat, 1, "", 0) F(openat64, 1, "", 0) F(__openat_2, 1, "", 0) F(__openat64_2, 1, "", 0)                       \
  F(fopen, 0, "", 0) F(fopen64, 0, "", 0) F(opendir, 0, "", 0) F(scandir, 0, "", 0) F(scandir64, 0, "", 0)          \
  F(stat, 0, "", 0) F(stat64, 0, "", 0) F(lstat, 0, "", 0) F(lstat64, 0, "", 0)                                     \
  F(fstatat, 1, "", 0) F(fstatat64, 1, "", 0) F(statx, 1, "", 0)                                                    \
  F(__xstat, 1, "GLIBC_2.2.5", 0) F(__xstat64, 1, "GLIBC_2.2.5", 0)                                                 \
  F(__lxstat, 1, "GLIBC_2.2.5", 0) F(__lxstat64, 1, "GLIBC_2.2.5", 0)                                               \
  F(__fxstatat, 2, "GLIBC_2.4", 0) F(__fxstatat64, 2, "GLIBC_2.4", 0)                                               \
  F(access, 0, "", SYS_access) F(faccessat, 1, "", 0) F(euidaccess, 0, "", 0) F(eaccess, 0, "", 0)                  \
  F(readlink, 0, "", SYS_readlink) F(readlinkat, 1, "", 0) F(realpath, 0, "GLIBC_2.3", 0)                           \
  F(__realpath_chk, 0, "", 0) F(canonicalize_file_name, 0, "", 0) F(chdir, 0, "", 0)                                \
  F(getxattr, 0, "", 0) F(lgetxattr, 0, "", 0) F(listxattr, 0, "", 0) F(llistxattr, 0, "", 0)

// Kept apart from the usual case, which must not use much stack.
__attribute__((noinline)) static long call_led(Function* function, long* words, int place) {
  char room[LONGEST_PATH];
  words[place] = (long)lead((const char*)words[place], room);
  return function(words[0], words[1], words[2], words[3], words[4], words[5]);
}

// The usual case ends in a jump, so the function sees the program as its caller.
#define DEFINE(name, place, version, early_call)                                           \
  static Function* _Atomic next_##name;                                                    \
  long name(long a, long b, long c, long d, long e, long f) {                              \
    if (!next_##name && early_call) return syscall(early_call, a, b, c);                   \
    if (!next_##name && !(next_##name = next(#name, version))) return errno = ENOSYS, -1;  \
    if (may_be_ours((const char*)(place == 0 ? a : place == 1 ? b : c)))                   \
      return call_led(next_##name, (long[]){a, b, c, d, e, f}, place);                     \
    return next_##name(a, b, c, d, e, f);                                                  \
  }
FUNCTIONS(DEFINE)

// A lookup is not safe in a signal handler or after `vfork`, where programs may call these functions.
__attribute__((constructor(101))) static void find_functions(void) {
#define FIND(name, place, version, early_call) next_##name = next(#name, version);
  FUNCTIONS(FIND)
  // An old C library lacks some, which must not look like an error of the program's.
  dlerror();
}
