// Two workgroups each set a flag and then read the other's, sequentially consistently. They cannot both find it clear.
#include "engines.h"

constexpr int ROUNDS = 5000, APART = 32;

__global__ void announce(int* flags, int* seen, int* arrivals) {
  const int own = blockIdx.x, other = 1 - own;
  for (int round = 0; round < ROUNDS; round++) {
    atomicAdd(arrivals, 1);
    while (__hip_atomic_load(arrivals, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < 2 * (round + 1)) {}
    __hip_atomic_store(&flags[own * APART], round + 1, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_AGENT);
    seen[own * ROUNDS + round] = __hip_atomic_load(&flags[other * APART], __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_AGENT);
  }
}

int main() {
  int* seen = shared<int>(2 * ROUNDS);
  announce<<<2, 1>>>(shared<int>(2 * APART), seen, shared<int>(1));
  OK(hipDeviceSynchronize());
  for (int round = 0; round < ROUNDS; round++) EXPECT(seen[round] > round || seen[ROUNDS + round] > round);
}
