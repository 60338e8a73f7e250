// Kernels with an array of 512 bytes on the stack. Only the first is sure to use all of it.
#include "../runtime/check.h"

template <int FILLED> __global__ void scatter(unsigned* values) {
  unsigned table[128], state = values[threadIdx.x];
#pragma unroll
  for (int at = 0; at < FILLED; at++) table[at] = state + at;
  for (unsigned round = 0; round < values[0]; round++) state = table[state % 128] += state;
  values[threadIdx.x] = state;
}

int main() {
  unsigned* values = GET(unsigned*, hipMalloc, 1024);
  scatter<128><<<1, 128>>>(values), scatter<2><<<1, 128>>>(values);
  OK(hipDeviceSynchronize());
}
