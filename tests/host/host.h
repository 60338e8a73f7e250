// What the programs of this folder share. Each takes the name of a case, and prints "done" if it gets to the end.
#pragma once
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <thread>

#include "../runtime/check.h"

constexpr size_t PAGE = 4096;

static __global__ void store(int* cells, int value) { cells[blockIdx.x * 64 + threadIdx.x] = value; }
static __global__ void load(int* to, const int* cells) { to[threadIdx.x] = cells[threadIdx.x]; }

inline int* pages(size_t bytes, int protection) {
  void* found = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(found != MAP_FAILED);
  return static_cast<int*>(found);
}

inline sigset_t blocked_signals() {
  sigset_t set;
  CHECK(pthread_sigmask(SIG_BLOCK, nullptr, &set) == 0);
  return set;
}

// The work that has been queued must fault. The GPU is usable again afterwards, but its memory is gone.
#define FAULTED() (FAILS(hipErrorIllegalAddress, hipDeviceSynchronize()), OK(hipDeviceReset()))
#define FINISHED() OK(hipDeviceSynchronize())

inline int done() { return puts("done"), 0; }
