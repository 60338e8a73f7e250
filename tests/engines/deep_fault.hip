// Commits the fault that its argument names, two calls deep.
#include "engines.h"

__attribute__((noinline)) __device__ int inner(const int* wild, char fault, int index) {
  const int own[4] = {1, 2, 3, 4};
  if (fault == 't') __builtin_trap();
  return fault == 'l' ? wild[threadIdx.x] : own[index];
}
__attribute__((noinline)) __device__ int outer(const int* wild, char fault) { return inner(wild, fault, 1 << 20) + 1; }
__global__ void kernel(int* out, const int* wild, char fault) { out[threadIdx.x] = outer(wild, fault); }

int main(int, char** words) {
  kernel<<<1, 128>>>(shared<int>(128), reinterpret_cast<int*>(0x7000), words[1][0]);
  EXPECT(hipDeviceSynchronize() != hipSuccess);
  return hipDeviceReset();
}
