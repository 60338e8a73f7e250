// Prints what the GPU says of itself, and launches all that it says would fit.
#include "../runtime/check.h"

__global__ void wait_and_look(int* cells) {
  extern __shared__ int lds[];
  while (!__hip_atomic_load(cells, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {}
  cells[1] = lds[cells[threadIdx.x]];
}

int main() {
  const auto gpu = GET(hipDeviceProp_t, hipGetDeviceProperties, 0);
  printf("%d multiprocessors of %d threads, %zu bytes of LDS\n", gpu.multiProcessorCount, gpu.maxThreadsPerMultiProcessor,
         gpu.sharedMemPerBlock);
  printf("atomics with the host %d, with a peer %d\n", gpu.hostNativeAtomicSupported,
         GET(int, hipDeviceGetP2PAttribute, hipDevP2PAttrNativeAtomicSupported, 0, 1));

  int* cells = GET(int*, hipMalloc, 4096);
  void* arguments[] = {&cells};
  for (size_t lds : {size_t{0}, gpu.sharedMemPerBlock / 4, gpu.sharedMemPerBlock}) {
    for (int block : {32, 256, 1024}) {
      const int each = GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, wait_and_look, block, lds);
      OK(hipLaunchCooperativeKernel((void*)wait_and_look, each * gpu.multiProcessorCount, block, arguments, lds, nullptr));
      OK(hipDeviceSynchronize());
    }
  }
  INVALID(hipLaunchKernel((void*)wait_and_look, 1, 1, arguments, gpu.sharedMemPerBlock + 1, nullptr));
  // The first grid may count on being resident, and the second cannot.
  for (int blocks : {2, 1000}) OK(hipLaunchKernel((void*)wait_and_look, blocks * gpu.multiProcessorCount, 128, arguments, 0, nullptr));
  OK(hipDeviceSynchronize());
}
