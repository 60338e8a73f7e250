// Look-back scans pack a flag and a value into one word, which must never be seen half written.
#include "engines.h"

using Word = unsigned long long;
constexpr int Cells = 64;

// Block 0 writes words with equal halves, while the others read them: all one cell, or backwards, or scattered.
__global__ void exchange(Word* cells, const int* places, int* torn, int rounds) {
  const int i = threadIdx.x;
  Word* const sources[] = {cells + 5, cells + Cells - 1 - i, cells + places[i]};
  for (unsigned round = 0; round < rounds; round++) {
    if (blockIdx.x == 0) {
      __hip_atomic_store(cells + places[i], Word{round + i} << 32 | (round + i), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
      continue;
    }
#pragma unroll
    for (Word* source : sources) {
      const Word word = __hip_atomic_load(source, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
      if (unsigned(word) != unsigned(word >> 32)) *torn = 1;
    }
  }
}

int main() {
  Word* cells = shared<Word>(Cells);
  int *places = shared<int>(Cells), *torn = shared<int>(1);
  for (int i = 0; i < Cells; i++) places[i] = i * 27 % Cells;
  for (int launch = 0; launch < 4; launch++) exchange<<<2, Cells>>>(cells, places, torn, 20000);
  OK(hipDeviceSynchronize());
  EXPECT(!*torn && cells[0] != 0);
}
