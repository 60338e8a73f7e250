// Many workgroups update the same run of dwords at once, so swaps of several lanes fail now and then.
#include "engines.h"

constexpr unsigned Groups = 4000, Width = 128;

// Each count is seen once, whichever workgroup sees it.
__global__ void add(unsigned* counts, float* sums, unsigned long long* seen, unsigned active) {
  if (threadIdx.x >= active) return;
  atomicAdd(&seen[threadIdx.x], atomicAdd(&counts[threadIdx.x], threadIdx.x + 1) / (threadIdx.x + 1));
  atomicAdd(&sums[threadIdx.x], float(threadIdx.x));
}

int main() {
  for (unsigned shift : {0, 1, 4})
    for (unsigned active : {Width, 70u}) {
      unsigned* counts = shared<unsigned>(Width + 8) + shift;
      float* sums = shared<float>(Width + 8) + shift;
      auto* seen = shared<unsigned long long>(Width);
      add<<<Groups, Width>>>(counts, sums, seen, active);
      OK(hipDeviceSynchronize());
      for (unsigned i = 0; i <= Width; i++) {
        const unsigned times = i < active ? Groups : 0;
        EXPECT(counts[i] == times * (i + 1) && sums[i] == times * i);
        EXPECT(i == Width || seen[i] == times * (Groups - 1) / 2);
      }
    }
}
