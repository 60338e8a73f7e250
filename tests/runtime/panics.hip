// Makes a stream's work panic, on a thread of the program and then on one of the runtime's.
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

#include "check.h"

thread_local bool clock_fails;
std::atomic<bool> clock_has_failed;

// Recording an event reads the clock, and Rust panics if it cannot.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (!clock_fails) return syscall(SYS_clock_gettime, clock, time);
  clock_fails = false;
  clock_has_failed = true;
  errno = EINVAL;
  return -1;
}

void fails_until_reset() {
  FAILS(hipErrorUnknown, hipDeviceSynchronize());
  FAILS(hipErrorUnknown, hipDeviceSynchronize());
  OK(hipDeviceReset());
}

int main() {
  const hipEvent_t event = GET(hipEvent_t, hipEventCreate);
  clock_fails = true;
  (void)hipEventRecord(event);
  fails_until_reset();

  static std::atomic<bool> is_queued;
  clock_has_failed = false;
  const auto spoil_clock = [](void*) {
    while (!is_queued) usleep(1000);
    clock_fails = true;
  };
  OK(hipLaunchHostFunc(nullptr, spoil_clock, nullptr));
  OK(hipEventRecord(event));
  is_queued = true;
  while (!clock_has_failed) usleep(1000);
  fails_until_reset();

  int* word = pinned();
  append<<<1, 1>>>(word, 7);
  CHECK(fetch(word, 1)[0] == 7);
}
