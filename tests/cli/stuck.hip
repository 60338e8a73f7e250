// One warp waits for a flag that nothing raises, and the others wait for that warp.
#include <hip/hip_runtime.h>

__global__ void stuck(volatile int* flag) {
  while (threadIdx.x == 40 && *flag == 0) {}
  __syncthreads();
}

int main() {
  int* flag;
  if (hipMalloc(&flag, sizeof *flag) != hipSuccess || hipMemset(flag, 0, sizeof *flag) != hipSuccess) return 1;
  stuck<<<1, 128>>>(flag);
  return hipDeviceSynchronize();
}
