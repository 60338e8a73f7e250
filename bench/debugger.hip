// debugger ROUNDS: one launch of 4,096 blocks, for scripts/bench-debugger.
#include <hip/hip_runtime.h>

#include <cstdlib>

constexpr int BLOCKS = 4096, THREADS = 256;

__global__ void smooth(float* out, int rounds) {
  __shared__ float tile[THREADS];
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  tile[t] = i;
  __syncthreads();
  float sum = 0;
  for (int round = 0; round < rounds; round++) sum += tile[(t + round) % THREADS];
  out[i] = sum;  // The breakpoint is here.
}

int main(int, char** arguments) {
  float* out;
  if (hipMalloc(&out, BLOCKS * THREADS * sizeof(float))) return 1;
  smooth<<<BLOCKS, THREADS>>>(out, std::atoi(arguments[1]));
  return hipDeviceSynchronize();
}
