// Prints what tells one GPU from another, and how many blocks of 256 threads of three kernels a multiprocessor holds.
#include "check.h"

__global__ void light() {}
__global__ void many_scalars() { asm volatile("" ::: "s99"); }
__global__ void many_vectors() { asm volatile("" ::: "v127"); }

int attribute(int code) { return GET(int, hipDeviceGetAttribute, hipDeviceAttribute_t(code), 0); }
int blocks(void (*kernel)()) { return GET(int, hipOccupancyMaxActiveBlocksPerMultiprocessor, kernel, 256, 0); }

int main() {
  // Older headers lack these names.
  enum { DMA_BUF = 93, RDMA_ORDERING = 99, XCCS = 10018, VGPRS = 10019, CHIP = 10020, PREFETCH_REGIONS = 10022 };
  for (int code : {DMA_BUF, RDMA_ORDERING, PREFETCH_REGIONS}) CHECK(attribute(code) == 0);
  const auto gpu = GET(hipDeviceProp_t, hipGetDeviceProperties, 0);
  CHECK(gpu.regsPerBlock == gpu.regsPerMultiprocessor);
  CHECK(gpu.maxBlocksPerMultiProcessor * gpu.warpSize == gpu.maxThreadsPerMultiProcessor);
  printf("%s %s %x: integrated %d, %d multiprocessors on %d dies, %d registers, %d a thread\n", gpu.name, gpu.gcnArchName,
         attribute(CHIP), gpu.integrated, gpu.multiProcessorCount, attribute(XCCS), gpu.regsPerBlock, attribute(VGPRS));
  int block;
  const int grid = GET(int, hipOccupancyMaxPotentialBlockSize, &block, light, size_t{0}, 256);
  printf("blocks %d %d %d, grid %d\n", blocks(light), blocks(many_scalars), blocks(many_vectors), grid);
}
