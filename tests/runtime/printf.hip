// Prints each line from the host and then from a kernel, so that the two can be compared.
#include "check.h"

#define LINES                                                                            \
  printf("plain 100%%\n");                                                               \
  printf("%d %5d|%-5d|%+05d %u %hhd %hx\n", -1, 2, 3, 4, -5, 0x1ff, 0x12345);            \
  printf("%lld %llx %zu %#o %c\n", -1ll << 40, ~0ull, size_t{7}, 8, 'x');                \
  printf("%f %.2e %g %a %8.3F %f\n", 1.5f, 12345.678, 1e-7, 0.75, -2.0, 1.0 / 0.0);      \
  printf("%*d|%-*.*f|%.*s|%.*d\n", 4, 1, 7, 2, 3.14159, 3, "abcdef", -1, 0);             \
  printf("%s|%10s|%s|%p\n", "", "right", "a string that takes more than one packet to send to the host", (void*)0x12)

__global__ void print() { LINES; }
__global__ void print_lanes() { printf("lane\n"); }

int main() {
  LINES;
  puts("---");
  print<<<1, 1>>>();
  OK(hipDeviceSynchronize());
  puts("---");
  print_lanes<<<7, 100>>>();  // not waited for: the end of the process must
}
