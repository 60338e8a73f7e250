// An audit module for the dynamic loader (see rtld-audit(7)). It turns each request for libamdhip64 into one for ours,
// where LD_LIBRARY_PATH has no say: DT_RPATH, absolute paths, and scripts that put ROCm's folder first.
//
// It is C without a C library, because the loader would give it a second copy of any library, in every process.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { LONGEST_PATH = 4096, FIRST_MAJOR = '5', MAJORS = 3, ORIGINAL_NAME = 1 /* LA_SER_ORIG */ };

static char libraries[MAJORS][LONGEST_PATH];
// A name without a version means the one that the process has, or else 6.
static int major = '6';
static bool has_hip, has_warned;

// What follows `prefix` in `text`, or null if it does not start so.
static const char* after(const char* text, const char* prefix) {
  while (*prefix && *prefix == *text) prefix++, text++;
  return *prefix ? NULL : text;
}

static const char* file_name(const char* path) {
  const char* name = path;
  for (; *path; path++)
    if (*path == '/') name = path + 1;
  return name;
}

static size_t append(char* path, size_t length, const char* text) {
  while (*text && length < LONGEST_PATH - 1) path[length++] = *text++;
  return length;
}

__attribute__((constructor)) static void find_libraries(int count, char** arguments, char** environment) {
  (void)count, (void)arguments;
  const char* folder = NULL;
  while (*environment && !folder) folder = after(*environment++, "ROSEHIP_LIBRARIES=");
  for (int index = 0; folder && index < MAJORS; index++) {
    char *path = libraries[index], digit[] = {FIRST_MAJOR + index, 0};
    append(path, append(path, append(path, 0, folder), "/libamdhip64.so."), digit);
  }
}

static void warn_of_hsa(void) {
  static const char text[] =
      "rosehip: a program loads AMD's HSA runtime, which will find no emulated GPU: only HIP is replaced\n";
  long call = SYS_write;
  __asm__ volatile("syscall" : "+a"(call) : "D"(2), "S"(text), "d"(sizeof text - 1) : "rcx", "r11", "memory");
  has_warned = true;
}

// Later versions of the interface change nothing that is used here.
unsigned la_version(unsigned version) { return version; }

const char* la_objsearch(const char* path, uintptr_t* cookie, unsigned stage) {
  (void)cookie;
  if (stage != ORIGINAL_NAME || !libraries[0][0]) return path;
  // Libraries that use HIP often link HSA too, and never call it.
  if (after(file_name(path), "libhsa-runtime64.so") && !has_hip && !has_warned) warn_of_hsa();
  const char* version = after(file_name(path), "libamdhip64.so");
  if (!version) return path;
  if (*version) {
    const bool is_one_digit = version[0] == '.' && version[1] && (!version[2] || version[2] == '.');
    if (!is_one_digit || version[1] < FIRST_MAJOR || version[1] >= FIRST_MAJOR + MAJORS) return path;
    major = version[1];
  }
  has_hip = true;
  return libraries[major - FIRST_MAJOR];
}
