// What the stand-ins for AMD's profiling libraries share. They only let programs that link those libraries load.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define NO_RECORDS "rosehip's stand-in records nothing"

static void say_that_nothing_is_recorded(const char* library) {
  static _Atomic bool has_said;
  if (__atomic_exchange_n(&has_said, true, __ATOMIC_RELAXED)) return;
  fprintf(stderr, "rosehip: %s is a stand-in here, and records nothing. `rosehip run --profile FILE` profiles kernels\n", library);
}

// AMD's clock counts nanoseconds since the machine started.
static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000ul + time.tv_nsec;
}
