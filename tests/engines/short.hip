// Launches a small kernel for 20 ms, which is too short to repay compiling it.
#include <chrono>

#include "engines.h"

__global__ void count(int* counts) { counts[blockIdx.x * blockDim.x + threadIdx.x]++; }

int main() {
  using Clock = std::chrono::steady_clock;
  int *counts = shared<int>(1 << 18), launches = 0;
  for (const auto start = Clock::now(); Clock::now() - start < std::chrono::milliseconds(20); launches++) {
    count<<<1024, 256>>>(counts);
    OK(hipDeviceSynchronize());
  }
  EXPECT(counts[777] == launches);
}
