// The names that the launcher's modules for the loader share, and their helpers, which need no C library.
#include <elf.h>
#include <stddef.h>

#define HIP "libamdhip64"
#define HSA "libhsa-runtime64"
#define CORE "librosehip_core"
#define LIBRARIES_VARIABLE "ROSEHIP_LIBRARIES"
#define IF_MISSING "if-missing"

// What follows `prefix` in `text`, or null if it does not start so.
static inline const char* after(const char* text, const char* prefix) {
  while (*prefix && *prefix == *text) prefix++, text++;
  return *prefix ? NULL : text;
}

static inline const char* file_name(const char* path) {
  const char* name = path;
  for (; *path; path++)
    if (*path == '/') name = path + 1;
  return name;
}

// In the dynamic section of an object that is loaded at `base`, the first string of that tag that starts with `prefix`.
static inline const char* dynamic_string(const Elf64_Dyn* entries, Elf64_Addr base, Elf64_Sxword tag, const char* prefix) {
  const char* strings = NULL;
  // The loader relocates the address only if the section is writable.
  for (const Elf64_Dyn* entry = entries; entry && entry->d_tag; entry++)
    if (entry->d_tag == DT_STRTAB) strings = (const char*)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
  for (const Elf64_Dyn* entry = entries; strings && entry->d_tag; entry++)
    if (entry->d_tag == tag && after(strings + entry->d_un.d_val, prefix)) return strings + entry->d_un.d_val;
  return NULL;
}
