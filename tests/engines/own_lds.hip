// Workgroups of several rows that use LDS with no barrier. Each must have LDS of its own all the same.
#include "engines.h"

constexpr int BLOCKS = 1024, ROWS = 4;

// The row that finishes last adds up what all have left.
__device__ void gather_rows(int* parts, int* finished, int* sums) {
  if (threadIdx.x != 0) return;
  parts[threadIdx.y] = blockIdx.x + threadIdx.y;
  if (__hip_atomic_fetch_add(&finished[blockIdx.x], 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT) == ROWS - 1)
    sums[blockIdx.x] = parts[0] + parts[1] + parts[2] + parts[3];
}

__global__ void directly(int* finished, int* sums, int*) {
  __shared__ int parts[ROWS];
  gather_rows(parts, finished, sums);
}

// Only a flat access can tell where this pointer leads.
__global__ void through_flat(int* finished, int* sums, int* elsewhere) {
  __shared__ int parts[ROWS];
  gather_rows(elsewhere ? elsewhere : parts, finished, sums);
}

int main() {
  for (auto kernel : {directly, through_flat}) {
    int *finished = shared<int>(BLOCKS), *sums = shared<int>(BLOCKS);
    kernel<<<BLOCKS, dim3(64, ROWS)>>>(finished, sums, nullptr);
    OK(hipDeviceSynchronize());
    for (int block = 0; block < BLOCKS; block++) EXPECT(sums[block] == ROWS * block + 6);
  }
}
