// malloc, new, constructors, recursion and clocks in kernels.
#include "check.h"

__device__ int constructed;
#if __clang_major__ >= 22
// This clang refuses the attribute, and takes objects with -fgpu-allow-device-init.
__device__ struct Constructed {
  __device__ Constructed() { constructed = int(wall_clock64() != 0) + 40; }
} object;
#else
__device__ __attribute__((constructor)) void construct() { constructed = int(wall_clock64() != 0) + 40; }
#endif

__global__ void allocate(int** blocks) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x, count = id % 2 ? 5000 : 3;
  blocks[id] = new int[count];
  blocks[id][0] = blocks[id][2] = id;
}

__global__ void release(int** blocks, int* sum) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(sum, blocks[id][0] + blocks[id][2]);
  delete[] blocks[id];
}

__device__ __noinline__ int depth(int n) {
  volatile int frame[16];
  frame[n % 16] = 1;
  return n == 0 ? 0 : depth(n - 1) + frame[n % 16];
}

__global__ void others(int* out, int n) {
  out[0] = constructed + 1;
  out[1] = malloc(size_t{1} << 50) == nullptr;
  out[2] = depth(n);
  for (const auto start = clock64(); clock64() == start;) {}
}

int main() {
  int **blocks = GET(int**, hipMalloc, 80 * sizeof(int*)), *out = pinned();
  allocate<<<2, 40>>>(blocks);
  release<<<2, 40>>>(blocks, out);
  CHECK(fetch(out, 1)[0] == 80 * 79);
  OK(hipDeviceSetLimit(hipLimitStackSize, 16384));
  others<<<1, 1>>>(out, 100);
  CHECK(fetch(out, 3) == Ints{42, 1, 100});
}
