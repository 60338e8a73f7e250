// Waits of shapes that no pattern would recognise. Each must end, even on one thread.
#include <string>

#include "engines.h"

__device__ int peek(int* cell) { return __hip_atomic_load(cell, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP); }
__device__ void poke(int* cell, int value) {
  __hip_atomic_store(cell, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

// One lane polls for the last workgroup, and the others learn of it from LDS.
__global__ void relayed(int* cells) {
  __shared__ volatile int news;
  if (blockIdx.x + 1 == gridDim.x) return void(atomicExch(&cells[1], 1));
  do {
    if (threadIdx.x == 0) news = atomicOr(&cells[1], 0);
    __builtin_amdgcn_wave_barrier();
  } while (!news);
  if (threadIdx.x == 0) atomicAdd(&cells[0], 1);
}

// The first wave looks at the later waves' flags in turn, with values of its own that must outlast the wait.
__global__ void round_robin(int* cells) {
  const int waves = blockDim.x / warpSize, wave = threadIdx.x / warpSize;
  if (wave > 0) return poke(&cells[wave], 1);
  unsigned own = threadIdx.x * 3, seen = 1, looks = 0;
  for (; seen != (1u << waves) - 1; looks++, own += 2) seen |= peek(&cells[looks % waves]) << looks % waves;
  if (own - 2 * looks == threadIdx.x * 3) atomicAdd(&cells[0], 2);
}

// Each lane walks round a ring of links until it finds a mark. The loop only gathers, but it is not counted.
__global__ void gathering(int* cells, const int* links) {
  if (threadIdx.x >= warpSize) return poke(&cells[1], 1);
  unsigned at = threadIdx.x;
  while (!peek(&cells[links[at & 63] + 1])) at++;
  atomicAdd(&cells[0], 1);
}

// The wait is the outer loop, around one that computes.
__global__ void nested(int* cells, int count) {
  if (threadIdx.x >= warpSize) return poke(&cells[1], 1);
  int sum;
  do {
    sum = 0;
#pragma nounroll
    for (int i = 0; i < count; i++) sum += peek(&cells[1 + i % 2]);
  } while (sum < count / 2);
  atomicAdd(&cells[0], 1);
}

// A loop that reads nothing must still let another wave fail the launch.
__global__ void endless() {
  if (threadIdx.x >= warpSize) __builtin_trap();
  while (true) asm volatile("s_nop 0");
}

// Every round of this loop ends the waves' turns, so unrolled code keeps it. It must notice another workgroup's trap.
__global__ void endless_rounds(unsigned step) {
  if (blockIdx.x == 1) __builtin_trap();
  for (unsigned i = blockIdx.x; i != 1; i += step) {
    asm volatile("s_nop 0");
    __syncthreads();
  }
}

int main(int count, char** words) {
  if (count > 1 && std::string(words[1]) == "endless") {
    endless<<<1, 128>>>();
    EXPECT(hipDeviceSynchronize() != hipSuccess);
    return hipDeviceReset();
  }
  if (count > 1 && std::string(words[1]) == "endless-rounds") {
    endless_rounds<<<2, 128>>>(2);
    EXPECT(hipDeviceSynchronize() != hipSuccess);
    return hipDeviceReset();
  }
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  int *cells = shared<int>(4 * 16), *links = shared<int>(64);
  relayed<<<3, 32>>>(cells);
  round_robin<<<1, 256>>>(cells + 16);
  gathering<<<1, 128>>>(cells + 32, links);
  nested<<<1, 128>>>(cells + 48, 100);
  OK(hipDeviceSynchronize());
  EXPECT(cells[0] == 2 && cells[16] == 2 * device.warpSize);
  EXPECT(cells[32] == device.warpSize && cells[48] == device.warpSize);
}
