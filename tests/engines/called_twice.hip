// Unoptimised, the kernel calls each of the functions behind `blockDim` and `threadIdx` twice, and keeps their addresses
// on its stack in between.
#include "engines.h"

__global__ void number(int* out) {
  const int own = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[own] = own;
}

int main() {
  int* out = shared<int>(3 * 40);
  number<<<3, dim3(8, 5)>>>(out);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 3 * 40; i++) EXPECT(out[i] == i);
}
