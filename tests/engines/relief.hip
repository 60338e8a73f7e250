// One workgroup that runs until the host stops it, with state in registers, scratch and LDS.
#include <unistd.h>

#include <vector>

#include "engines.h"

constexpr int Items = 160;

struct State {
  unsigned value, history[24];

  __host__ __device__ void advance(unsigned neighbour) {
    history[value % 24] += neighbour;
    value = value * 1664525 + history[neighbour % 24] + 1;
  }
};

__global__ void churn(volatile int* stop, volatile unsigned* rounds, unsigned* out) {
  __shared__ unsigned cells[Items], stopping;
  State state{threadIdx.x};
  unsigned round = 0;
  do {
    __syncthreads();
    cells[threadIdx.x] = state.value;
    if (threadIdx.x == 0) stopping = *stop, *rounds = round + 1;
    __syncthreads();
    state.advance(cells[(threadIdx.x + 67) % Items]);
    round++;
  } while (!stopping);
  out[threadIdx.x] = state.value;
}

int main(int, char** words) {
  int* stop = shared<int>(1);
  unsigned *rounds = shared<unsigned>(1), *out = shared<unsigned>(Items);
  churn<<<1, Items>>>(stop, rounds, out);
  while (access(words[1], F_OK) != 0) usleep(1000);
  // Far more rounds than one turn in the interpreter has.
  for (const unsigned then = *rounds; *static_cast<volatile unsigned*>(rounds) < then + 100000;) usleep(1000);
  *static_cast<volatile int*>(stop) = 1;
  OK(hipDeviceSynchronize());

  std::vector<State> states(Items);
  unsigned cells[Items];
  for (int i = 0; i < Items; i++) states[i].value = i;
  for (unsigned round = 0; round < *rounds; round++) {
    for (int i = 0; i < Items; i++) cells[i] = states[i].value;
    for (int i = 0; i < Items; i++) states[i].advance(cells[(i + 67) % Items]);
  }
  for (int i = 0; i < Items; i++) EXPECT(out[i] == states[i].value);
}
