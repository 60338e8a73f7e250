// Commits the fault that its argument names, and shows that the process is alive afterwards.
#include <signal.h>
#include <unistd.h>

#include <string>

#include "engines.h"

extern "C" __global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }
extern "C" __global__ void count(int* cell) { atomicAdd(cell, 1); }
extern "C" __global__ void trap(bool wanted) {
  if (wanted && blockIdx.x == 5) __builtin_trap();
}
extern "C" __global__ void unknown(bool wanted) {
  if (wanted) asm volatile(".long 0xffffffff");
}

int main(int, char** words) {
  const std::string fault = words[1];
  int *memory = shared<int>(64), *wild = reinterpret_cast<int*>(0x7000);
  copy<<<1, 64>>>(memory, memory);
  trap<<<9, 64>>>(false);
  unknown<<<1, 64>>>(false);
  OK(hipDeviceSynchronize());
  // As a test framework does between its cases.
  if (fault != "host") signal(SIGSEGV, [](int) { _exit(42); });
  usleep(1000);

  if (fault == "load") copy<<<1, 64>>>(memory, wild);
  if (fault == "store") copy<<<100, 64>>>(wild, memory);
  if (fault == "atomic") count<<<1, 1>>>(wild);
  if (fault == "trap") trap<<<9, 64>>>(true);
  if (fault == "unknown") unknown<<<1, 64>>>(true);
  if (fault.find("host") == 0) {
    copy<<<1, 64>>>(memory, memory);
    OK(hipDeviceSynchronize());
    *static_cast<volatile int*>(wild) = 1;
  }
  EXPECT(hipDeviceSynchronize() != hipSuccess);
  std::puts("alive");
}
