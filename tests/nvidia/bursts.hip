// Long bursts of launches, which a card's driver is given by a thread of their own. The grids count the launches.
#include "../runtime/check.h"

constexpr unsigned BURST = 300, BURSTS = 10;

__global__ void mix(unsigned* sum) {
  if (blockIdx.x == 0) *sum = *sum * 31 + gridDim.x;
}

__global__ void other(unsigned* sum) {
  if (blockIdx.x == 0) *sum = *sum * 31 + gridDim.x;
}

int main(int count, char**) {
  unsigned *sums = on_device(std::vector<unsigned>(BURSTS + 1)), expected[BURSTS] = {}, blocks = 0;
  // Their code is loaded before the bursts.
  mix<<<9999, 1>>>(sums + BURSTS), other<<<9999, 1>>>(sums + BURSTS);
  OK(hipDeviceSynchronize());
  for (unsigned burst = 0; burst < BURSTS; burst++) {
    // The set must come between this burst and the next, and the next must see it.
    expected[burst] = burst ? 0x01010101 : 0;
    for (unsigned launch = 0; launch < BURST; launch++) {
      const auto kernel = ++blocks == 800 ? other : mix;
      kernel<<<blocks, 1>>>(sums + burst);
      expected[burst] = expected[burst] * 31 + blocks;
    }
    (void)hipMemsetAsync(sums + burst + 1, 1, sizeof(unsigned));
  }
  OK(hipDeviceSynchronize());
  // A stand-in driver runs no kernel.
  for (unsigned burst = 0; burst < BURSTS && count == 1; burst++) CHECK(fetch(sums, BURSTS)[burst] == expected[burst]);
}
