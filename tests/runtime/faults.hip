// Usage: faults wild|freed|assert. A fault fails one synchronising call, and then the GPU works again.
#include <cassert>
#include <string>

#include "check.h"

__global__ void insist(int value) { assert(value == 1); }

int main(int, char** arguments) {
  const std::string kind = arguments[1];
  int *word = pinned(), *freed = GET(int*, hipMalloc, 1 << 28);
  OK(hipFree(freed));
  if (kind == "assert") insist<<<1, 1>>>(2);
  else append<<<1, 1>>>(kind == "freed" ? freed : (int*)0x1234000, 1);
  OK(hipGetLastError());
  FAILS(kind == "assert" ? hipErrorLaunchFailure : hipErrorIllegalAddress, hipDeviceSynchronize());
  append<<<1, 1>>>(word, 7);
  CHECK(fetch(word, 1)[0] == 7);
}
