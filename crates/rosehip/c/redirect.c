// An audit module for the dynamic loader (see rtld-audit(7)). It turns each request for a library that rosehip replaces
// into one for ours, where LD_LIBRARY_PATH has no say: DT_RPATH, absolute paths, names that auditwheel has hashed, and
// scripts that put ROCm's folder first.
//
// It is C without a C library, because the loader would give it a second copy of any library, in every process.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "names.h"

enum { LONGEST_PATH = 4096 };

static const char* const REPLACED[] = {HIP, HSA, "libamd_smi", "librocm_smi64"};

struct Path {
  size_t length;
  char text[LONGEST_PATH];
};

// The parts of a name such as libamdhip64-1a2b3c4d.so.7.2.
struct Name {
  const char* stem;
  // It is 0 if the name has none.
  unsigned major;
  // Whether our library of that major has this very name as its soname.
  bool is_soname;
};

static struct Path our_folder;

static long call(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
}

static bool exists(const char* path) { return call(SYS_access, (long)path, F_OK, 0, 0, 0) == 0; }

static void append_until(struct Path* path, const char* text, const char* end) {
  while (text != end && *text && path->length < LONGEST_PATH - 1) path->text[path->length++] = *text++;
  path->text[path->length] = 0;
}

static void append(struct Path* path, const char* text) { append_until(path, text, NULL); }

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Returns false for a library that rosehip does not replace.
static bool parse(const char* file, struct Name* name) {
  for (size_t index = 0; index < sizeof REPLACED / sizeof *REPLACED; index++) {
    const char *hash = after(file, REPLACED[index]), *rest = hash;
    if (!hash) continue;
    while (*hash == '-' && (*rest == '-' || is_digit(*rest) || (*rest >= 'a' && *rest <= 'f'))) rest++;
    const bool is_hashed = rest != hash;
    if (!(rest = after(rest, ".so"))) continue;
    unsigned major = 0;
    if (*rest == '.')
      for (rest++; is_digit(*rest) && major < 100; rest++) major = major * 10 + (*rest - '0');
    *name = (struct Name){REPLACED[index], major, major && !is_hashed && !*rest};
    return !*rest || (major && *rest == '.');
  }
  return false;
}

// Null if there is none. The file may be damaged, so each offset is checked.
static const char* soname_in(const char* bytes, size_t size) {
  const Elf64_Ehdr* header = (const void*)bytes;
  if (size < sizeof *header || !after(bytes, ELFMAG "\2") || header->e_shoff > size) return NULL;
  if (header->e_shnum * sizeof(Elf64_Shdr) > size - header->e_shoff) return NULL;
  const Elf64_Shdr* sections = (const void*)(bytes + header->e_shoff);
  for (const Elf64_Shdr* table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_DYNAMIC || table->sh_link >= header->e_shnum) continue;
    const Elf64_Shdr* strings = &sections[table->sh_link];
    if (table->sh_offset > size || table->sh_size > size - table->sh_offset) return NULL;
    if (strings->sh_offset > size || strings->sh_size > size - strings->sh_offset) return NULL;
    const Elf64_Dyn* entries = (const void*)(bytes + table->sh_offset);
    const char* text = bytes + strings->sh_offset;
    for (size_t index = 0; index < table->sh_size / sizeof *entries; index++)
      if (entries[index].d_tag == DT_SONAME && entries[index].d_un.d_val < strings->sh_size)
        return text[strings->sh_size - 1] ? NULL : text + entries[index].d_un.d_val;
  }
  return NULL;
}

// That of the file's soname, or 0.
static unsigned major_of_file(const char* path) {
  const long file = call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0, 0, 0);
  if (file < 0) return 0;
  const long size = call(SYS_lseek, file, 0, SEEK_END, 0, 0);
  const long bytes = call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file);
  call(SYS_close, file, 0, 0, 0, 0);
  if (bytes < 0) return 0;
  const char* soname = soname_in((const char*)bytes, size);
  struct Name name;
  const unsigned major = soname && parse(soname, &name) ? name.major : 0;
  call(SYS_munmap, bytes, size, 0, 0, 0);
  return major;
}

// Where the DT_RUNPATH of `user` has the file, or null. The loader would look there only after LD_LIBRARY_PATH.
static const char* in_run_path(const struct link_map* user, const char* file) {
  static struct Path path;
  const char* folders = dynamic_string(user->l_ld, user->l_addr, DT_RUNPATH, "");
  while (folders && *folders) {
    const char *end = folders, *rest;
    while (*end && *end != ':') end++;
    path.length = 0;
    if ((rest = after(folders, "$ORIGIN")) || (rest = after(folders, "${ORIGIN}"))) {
      static char program[LONGEST_PATH];
      if (!*user->l_name) call(SYS_readlink, (long)"/proc/self/exe", (long)program, sizeof program - 1, 0, 0);
      const char* origin = *user->l_name ? user->l_name : program;
      append_until(&path, origin, file_name(origin));
    }
    append_until(&path, rest ? rest : folders, end);
    append(&path, "/"), append(&path, file);
    if (exists(path.text)) return path.text;
    folders = *end ? end + 1 : end;
  }
  return NULL;
}

// Without a major it is the link that the launcher has chosen. If rosehip lacks the library, `otherwise` is returned.
static const char* ours(const char* stem, unsigned major, const char* otherwise) {
  static struct Path path;
  const char digits[] = {'0' + major / 10 % 10, '0' + major % 10, 0};
  path.length = 0;
  append(&path, our_folder.text), append(&path, stem), append(&path, ".so");
  if (major) append(&path, "."), append(&path, digits + (major < 10));
  return major < 100 && exists(path.text) ? path.text : otherwise;
}

// A stand-in that is only for machines that lack the library gives way to a package's own.
static bool gives_way(const char* path, const struct link_map* user) {
  const char* folder = after(path, our_folder.text);
  return folder && after(folder, IF_MISSING "/") && in_run_path(user, file_name(path));
}

__attribute__((constructor)) static void find_libraries(int count, char** arguments, char** environment) {
  (void)count, (void)arguments;
  const char* folder = NULL;
  while (*environment && !folder) folder = after(*environment++, LIBRARIES_VARIABLE "=");
  if (folder) append(&our_folder, folder), append(&our_folder, "/");
}

// Later versions of the interface change nothing that is used here.
unsigned la_version(unsigned version) { return version; }

// The loader calls this with the name that was asked for, and then with each path that it is about to try.
static const char* redirect(const char* path, const struct link_map* user, unsigned stage) {
  const char* file = file_name(path);
  if (stage == LA_SER_ORIG && after(path, CORE ".so")) return ours(CORE, 0, path);
  struct Name name;
  if (!parse(file, &name)) return gives_way(path, user) ? NULL : path;
  // Symbol versions refer to a library by the name that was asked for. If ours is loaded already, the loader gives it
  // that name only when it has been found by a search. So any other name than its soname is replaced during the search.
  const bool is_searched = stage == LA_SER_ORIG ? file == path && !name.is_soname : stage != LA_SER_DEFAULT && !exists(path);
  if (is_searched) return path;
  if (!name.major) {
    const char* hidden = after(path, our_folder.text) && stage != LA_SER_ORIG ? in_run_path(user, file) : NULL;
    name.major = major_of_file(hidden ? hidden : path);
  }
  return ours(name.stem, name.major, path);
}

// An object's cookie is its link map, unless the module changes it.
char* la_objsearch(const char* path, uintptr_t* cookie, unsigned stage) {
  return (char*)(our_folder.length ? redirect(path, (const struct link_map*)*cookie, stage) : path);
}
