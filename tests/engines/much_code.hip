// The search for cuts enters no more functions after half a million instructions. A race that a GPU forgives must still
// get its result in the kernel's own body.
#include "engines.h"

constexpr int N = 256;

__attribute__((noinline)) __device__ void no_operations() { asm volatile(".fill 600000, 4, 0xbf800000"); }

__global__ void divide_by_first(int* row) {
  const int first = row[0];
  if (first < 0) no_operations();
  row[threadIdx.x] /= first;
}

int main() {
  int* row = shared<int>(N);
  for (int i = 0; i < N; i++) row[i] = 6 * (i + 1);
  divide_by_first<<<1, N>>>(row);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < N; i++)
    if (row[i] != i + 1) return 1;
}
