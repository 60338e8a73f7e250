// The functions that Debian's builds of ROCm take from newer C and C++ libraries than Debian 12's. This library comes
// after the system's in the loader's search, so a system that has them uses its own.
//
// It includes no header of the C library, since a new one would turn each old name into the one that is defined here.
#include <stdarg.h>
#include <stddef.h>

extern "C" {

// glibc 2.38 gave these new names, under which they also read binary numbers such as 0b11.
#define PARSER(Type, name)               \
  Type name(const char*, char**, int);   \
  Type __isoc23_##name(const char* text, char** end, int base) { return name(text, end, base); }
PARSER(long, strtol)
PARSER(unsigned long, strtoul)
PARSER(long long, strtoll)
PARSER(unsigned long long, strtoull)

#define SCANNER(name)                                         \
  int __isoc99_v##name(const void*, const char*, va_list);    \
  int __isoc23_##name(const void* source, const char* format, ...) { \
    va_list arguments;                                        \
    va_start(arguments, format);                              \
    const int count = __isoc99_v##name(source, format, arguments); \
    va_end(arguments);                                        \
    return count;                                             \
  }
SCANNER(sscanf)
SCANNER(fscanf)

// glibc 2.42 checks the sizes of their buffers.
[[noreturn]] void __chk_fail();
const char* inet_ntop(int, const void*, char*, unsigned);
const char* __inet_ntop_chk(int family, const void* address, char* text, unsigned length, size_t room) {
  if (length > room) __chk_fail();
  return inet_ntop(family, address, text, length);
}
int inet_pton(int, const char*, void*);
int __inet_pton_chk(int family, const char* text, void* address, size_t room) {
  constexpr int IPV6 = 10;
  if (room < (family == IPV6 ? 16 : 4)) __chk_fail();
  return inet_pton(family, text, address);
}

// GCC 13's rounding of a float to the nearest bfloat16, with ties to even. NaNs become quiet.
__bf16 __truncsfbf2(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  const unsigned short top = value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return __builtin_bit_cast(__bf16, top);
}

// Since GCC 13 the C++ library sets up std::cout itself, and its users only refer to this function to demand that.
void _ZNSt8ios_base4InitC1Ev(void*);
__attribute__((constructor)) void _ZSt21ios_base_library_initv() {
  static char init;
  _ZNSt8ios_base4InitC1Ev(&init);
}

// GCC 14 calls it where an exception meets `noexcept`.
void* __cxa_begin_catch(void*);
[[noreturn]] void _ZSt9terminatev();
void __cxa_call_terminate(void* exception) {
  if (exception) __cxa_begin_catch(exception);
  _ZSt9terminatev();
}
}

// std::basic_string's _M_replace_cold: puts `count` characters from `source`, which lies in the string itself, in the
// place of the `old_count` at `place`, after which `tail` more follow. There is room for the result.
template <typename Char>
static void replace_from_itself(Char* place, size_t old_count, const Char* source, size_t count, size_t tail) {
  Char* copy = new Char[count];
  __builtin_memcpy(copy, source, count * sizeof(Char));
  __builtin_memmove(place + count, place + old_count, tail * sizeof(Char));
  __builtin_memcpy(place, copy, count * sizeof(Char));
  delete[] copy;
}

#define REPLACE_COLD(Char, name)                                                                           \
  extern "C" void name(void*, Char* place, size_t old_count, const Char* source, size_t count, size_t tail) { \
    replace_from_itself(place, old_count, source, count, tail);                                            \
  }
REPLACE_COLD(char, _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm)
REPLACE_COLD(wchar_t, _ZNSt7__cxx1112basic_stringIwSt11char_traitsIwESaIwEE15_M_replace_coldEPwmPKwmm)
