// On the CPU, lanes meet at one address in their order: the last store stays, and each atomic sees those before it.
#include "engines.h"

__global__ void meet(int* last, unsigned* most, unsigned* before, int count) {
  if (int(threadIdx.x) < count) *last = threadIdx.x, before[threadIdx.x] = atomicExch(most, 5 * threadIdx.x + 1);
}

int main() {
  for (int count : {0, 1, 19, 32}) {
    int* last = shared<int>(1);
    unsigned *most = shared<unsigned>(1), *before = shared<unsigned>(32);
    *last = -1;
    meet<<<1, 32>>>(last, most, before, count);
    OK(hipDeviceSynchronize());
    EXPECT(*last == count - 1 && int(*most) == (count ? 5 * count - 4 : 0));
    for (int i = 1; i < count; i++) EXPECT(int(before[i]) == 5 * i - 4);
  }
}
