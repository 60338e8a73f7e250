// Adds up the numbers below 1000 with hipCUB.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <hipcub/block/block_reduce.hpp>

constexpr int COUNT = 1000, THREADS = 256;

__global__ void add(int* sum) {
  const int number = blockIdx.x * THREADS + threadIdx.x;
  const int of_block = hipcub::BlockReduce<int, THREADS>().Sum(number < COUNT ? number : 0);
  if (threadIdx.x == 0) atomicAdd(sum, of_block);
}

int main() {
  int* sum;
  hipDeviceProp_t gpu;
  if (hipGetDeviceProperties(&gpu, 0) != hipSuccess || hipMallocManaged(&sum, sizeof *sum) != hipSuccess) return 1;
  *sum = 0;
  add<<<(COUNT + THREADS - 1) / THREADS, THREADS>>>(sum);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  printf("The sum is %d on %s\n", *sum, gpu.gcnArchName);
  return hipFree(sum) != hipSuccess;
}
