// Grids as large as the occupancy functions allow are resident, whether their launch is cooperative or not.
#include "../runtime/check.h"

// Keeps so many values in registers while it waits for all the other workgroups.
template <int VALUES> __global__ void meet(int* arrived, int* cells) {
  int values[VALUES], sum = 0;
#pragma unroll
  for (int i = 0; i < VALUES; i++) values[i] = ((volatile int*)cells)[i];
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (__hip_atomic_load(arrived, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) < gridDim.x) __builtin_amdgcn_s_sleep(1);
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < VALUES; i++) sum = sum * ((volatile int*)cells)[0] + values[i];
  if (sum) *arrived = 0;
}

void fill_gpu(void (*kernel)(int*, int*), int block, int lds) {
  const int each = GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, kernel, block, lds);
  const int blocks = each * GET(int, hipDeviceGetAttribute, hipDeviceAttributeMultiprocessorCount, 0);
  int *cells = on_device(Ints(64)), *arrived = on_device(Ints(1));
  void* arguments[] = {&arrived, &cells};
  OK(hipLaunchCooperativeKernel((void*)kernel, blocks, block, arguments, lds, nullptr));
  CHECK(blocks > 0 && fetch(arrived, 1)[0] == blocks);
  FAILS(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel((void*)kernel, blocks + 1, block, arguments, lds, nullptr));
  OK(hipMemset(arrived, 0, 4));
  OK(hipLaunchKernel((void*)kernel, blocks, block, arguments, lds, nullptr));
  CHECK(fetch(arrived, 1)[0] == blocks);
}

int main() {
  const int most = GET(int, hipDeviceGetAttribute, hipDeviceAttributeMaxSharedMemoryPerBlock, 0);
  for (auto kernel : {meet<1>, meet<48>}) {
    for (int block : {32, 256, 1024}) fill_gpu(kernel, block, 0);
    for (int lds : {most / 16, most}) fill_gpu(kernel, 64, lds);
  }
}
