// A busy kernel that grows huge when its calls are inlined, then a small one that runs until a file appears.
#include <unistd.h>

#include <chrono>

#include "engines.h"

template <int Depth>
__device__ __noinline__ void spread(int* cells) {
  if constexpr (Depth == 0) {
    cells[cells[threadIdx.x] & 63] = 0;
  } else {
#pragma unroll
    for (int call = 0; call < 12; call++) spread<Depth - 1>(cells);
  }
}

__global__ void huge(int* cells) { spread<3>(cells); }
__global__ void small(int* cells) { cells[threadIdx.x] = blockIdx.x >> 20; }

int main(int, char** arguments) {
  int* cells = shared<int>(64);
  for (auto start = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - start < std::chrono::seconds(1);) {
    huge<<<8, 64>>>(cells);
    OK(hipDeviceSynchronize());
  }
  while (access(arguments[1], F_OK)) {
    small<<<4096, 64>>>(cells);
    OK(hipDeviceSynchronize());
  }
}
