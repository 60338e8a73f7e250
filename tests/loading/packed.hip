// Prints its GPU, and what a kernel makes of a device variable. Tests move its code into archives, or make it SPIR-V.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int value = 21;
__global__ void twice() { value *= 2; }

int main() {
  hipDeviceProp_t gpu;
  int result = 0;
  hipError_t error = hipGetDeviceProperties(&gpu, 0);
  if (!error) error = hipLaunchKernel((void*)twice, 1, 1, nullptr, 0, nullptr);
  if (!error) error = hipMemcpyFromSymbol(&result, value, sizeof result);
  error ? std::printf("%s\n", hipGetErrorName(error)) : std::printf("%s %d\n", gpu.gcnArchName, result);
}
