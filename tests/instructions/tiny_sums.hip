// Prints what the L2 cache's adder makes of denormal inputs, and of a denormal result. A card's adder flushes both.
#include "../runtime/check.h"

__global__ void add(float* sums, const float* addends) {
  __builtin_amdgcn_global_atomic_fadd_f32((__attribute__((address_space(1))) float*)sums + threadIdx.x, addends[threadIdx.x]);
}

int main() {
  float* sums = on_device<float>({0x1p-140f, 0x1.8p-126f});
  add<<<1, 2>>>(sums, on_device<float>({0x1p-140f, -0x1p-126f}));
  for (float sum : fetch(sums, 2)) printf("%a ", sum);
}
