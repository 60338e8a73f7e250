// Usage: endings WHEN HOW STATUS. A kernel traps, and the program ends as if nothing had happened.
#include <sys/wait.h>
#include <unistd.h>

#include <string>

#include "check.h"

std::string when, how;

__global__ void trap() { __builtin_trap(); }

// The last of many workgroups traps, when the runtime would long have given up on work that does not advance.
__global__ void trap_late(uint64_t ticks) {
  for (const auto start = wall_clock64(); wall_clock64() - start < ticks;) {}
  if (blockIdx.x + 1 == gridDim.x) __builtin_trap();
}

void trap_and_wait() {
  trap<<<1, 1>>>();
  (void)hipDeviceSynchronize();
}

struct Static {
  ~Static() {
    if (when == "destructor") trap<<<1, 1>>>();
    printf("destroyed\n");
  }
};

int end(int status) {
  if (how == "exit") exit(status);
  if (how == "_exit") _exit(status);
  if (how == "_Exit") _Exit(status);
  if (how == "quick_exit") quick_exit(status);
  return status;
}

int status_of(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

int main(int, char** arguments) {
  // It is older than the runtime, and so is destroyed after the runtime's first wait for work.
  static Static older;
  when = arguments[1], how = arguments[2];
  const int status = atoi(arguments[3]);
  if (when == "child") {
    const pid_t child = fork();
    if (child == 0) return trap_and_wait(), end(status);
    printf("child: %d\n", status_of(child));
    return 0;
  }
  append<<<1, 1>>>(pinned(), 1);
  OK(hipDeviceSynchronize());
  if (when == "waited" || when == "reset" || when == "parent") trap_and_wait();
  if (when == "unseen" || when == "unseen_reset") trap<<<1, 1>>>();
  if (when == "reset" || when == "unseen_reset") OK(hipDeviceReset());
  if (when == "late") trap_late<<<40, 1>>>(10'000'000);
  if (when == "parent") {
    const pid_t forked = fork();
    if (forked == 0) return end(status);
    const pid_t sharing = vfork();
    if (sharing == 0) _exit(status);
    CHECK(status_of(forked) == status);
    printf("child: %d\n", status_of(sharing));
  }
  printf("buffered\n");
  return end(status);
}
