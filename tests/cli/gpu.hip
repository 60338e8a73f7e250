// Prints each GPU's target, and the wave size that its kernel sees.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void measure(int* size) { *size = warpSize; }

int main() {
  int count = 0, *size;
  if (hipGetDeviceCount(&count) || hipMallocManaged(&size, sizeof *size)) return 1;
  for (int device = 0; device < count; device++) {
    hipDeviceProp_t gpu;
    if (hipSetDevice(device) || hipGetDeviceProperties(&gpu, device)) return 1;
    measure<<<1, 1>>>(size);
    if (hipGetLastError() || hipDeviceSynchronize()) return 3;
    std::printf("%s wave%d\n", gpu.gcnArchName, *size);
  }
}
