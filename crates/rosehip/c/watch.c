// The part of the preloaded library that sees to it that a process gets our HIP and HSA: it gives Python the redirector, and
// speaks up if any process has loaded AMD's library all the same.
#define _GNU_SOURCE
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "names.h"

#define REDIRECTOR "rosehip-redirect.so"
#define MORE_THREAD_STORAGE "glibc.rtld.optional_static_tls=32768"
#define REFUSAL_VARIABLE "ROSEHIP_NO_REDIRECTION"
// It carries the name that `ps` shows across the restart, which would change a script's name to the interpreter's.
#define NAME_VARIABLE "ROSEHIP_PROCESS_NAME"

__attribute__((weak)) void __tsan_init(void), __lsan_init(void);

// With an audit module, the loader puts even a program's own libraries' thread-local storage on the heap. A newer glibc can
// then give a thread a fresh block while another thread allocates its first, which loses the current GPU. This reference
// makes the core's storage static. Where the core is opened later it binds to nothing, and the fault does not arise.
extern __thread char rosehip_thread_anchor __attribute__((weak, tls_model("initial-exec")));
__attribute__((used)) static char* pin_thread_storage(void) { return &rosehip_thread_anchor; }

static bool variable_has(const char* name, const char* text) { return getenv(name) && strstr(getenv(name), text); }

static void prepend(const char* name, const char* start, const char* end) {
  const char* rest = getenv(name) ? getenv(name) : "";
  char list[strlen(start) + strlen(end) + strlen(rest) + 2];
  snprintf(list, sizeof list, "%s%s%s%s", start, end, *rest ? ":" : "", rest);
  setenv(name, list, true);
}

static bool is_python(const char* program) {
  const char* name = file_name(program);
  return after(name, "python") || after(name, "pypy") || after(name, "platform-python");
}

// Python's packages bring their own HIP, but the loader takes an audit module only at a process's start. No code of the
// program has run yet, so it can start again. Other programs are spared the module, which some cannot bear.
__attribute__((constructor)) static void restart_python(int count, char** arguments) {
  char name[16] = "", program[4096] = "";
  if (getenv(NAME_VARIABLE)) prctl(PR_SET_NAME, getenv(NAME_VARIABLE)), unsetenv(NAME_VARIABLE);
  const char* folder = getenv(LIBRARIES_VARIABLE);
  if (!count || !folder || getenv(REFUSAL_VARIABLE) || variable_has("LD_AUDIT", REDIRECTOR)) return;
  if (__tsan_init || __lsan_init || variable_has("LD_PRELOAD", "vgpreload")) return;
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || !is_python(program)) return;
  prepend("LD_AUDIT", folder, "/" REDIRECTOR);
  prepend("GLIBC_TUNABLES", MORE_THREAD_STORAGE, "");
  prctl(PR_GET_NAME, name);
  setenv(NAME_VARIABLE, name, true);
  execv(program, arguments);
  unsetenv(NAME_VARIABLE);
}

// With --replace hsa, the launcher's folder has no HIP library.
static bool is_replaced(const char* file) {
  const char* folder = getenv(LIBRARIES_VARIABLE);
  const char* rest = after(file, HIP) ? after(file, HIP) : after(file, HSA);
  if (!rest || (*rest != '.' && *rest != '-')) return false;
  char ours[4096];
  snprintf(ours, sizeof ours, "%s/%s.so", folder ? folder : "", HIP);
  return !folder || after(file, HSA) || access(ours, F_OK) == 0;
}

// A redirected library may have the path of the file that it replaces, so ours is known by its need for the core.
static int warn_if_amds(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size, (void)unused;
  if (!is_replaced(file_name(object->dlpi_name))) return false;
  for (const Elf64_Phdr* segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
    const Elf64_Dyn* entries = (const void*)(object->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_DYNAMIC && dynamic_string(entries, object->dlpi_addr, DT_NEEDED, CORE)) return false;
  }
  const char* advice = variable_has("LD_AUDIT", REDIRECTOR)
                           ? "rosehip replaces only HIP 5, 6 and 7, but `rosehip run --replace hsa` runs others on its HSA"
                           : "`rosehip run --redirect always` replaces it, but not under Valgrind or GCC's thread and leak sanitizers";
  dprintf(STDERR_FILENO, "rosehip: the program has loaded %s, which is not rosehip's and finds no emulated GPU. %s\n",
          object->dlpi_name, advice);
  return true;
}

// This runs when something opens the driver, as AMD's library does when it starts, and at the end.
__attribute__((destructor, visibility("hidden"))) void warn_of_amds_library(void) {
  static bool has_warned;
  has_warned = has_warned || dl_iterate_phdr(warn_if_amds, NULL);
}

// AddressSanitizer refuses to start behind a preloaded library. Ours replaces no allocator, so that is safe.
const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }
