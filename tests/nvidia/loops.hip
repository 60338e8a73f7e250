// Loops that a card runs several rounds at a time, for every remainder and at the ends of their counters' ranges.
#include <climits>

#include "../runtime/check.h"

// The branch is one that compilers keep, and the result depends on the order of the rounds.
__host__ __device__ inline void mix(unsigned& sum, unsigned counter, const unsigned* table) {
  sum = sum * 31 + counter;
  if (sum & 4) sum ^= table[sum >> 3 & 7];
}

#define LOOP(name, ...)                                                                              \
  struct name {                                                                                      \
    __host__ __device__ static unsigned run(unsigned sum, int first, int last, const unsigned* table) { \
      _Pragma("nounroll") for (__VA_ARGS__) mix(sum, i, table);                                      \
      return sum;                                                                                    \
    }                                                                                                \
  };

LOOP(Up, int i = first; i < last; i++)
LOOP(Down, int i = last; i > first; i--)
LOOP(UpInSteps, int i = first; i < last; i += 3)
LOOP(DownInSteps, int i = last; i >= first; i -= 5)
LOOP(Unsigned, unsigned i = first; i < unsigned(last); i += 2)
LOOP(Around, unsigned i = first; i != unsigned(last); i++)
LOOP(Wide, long i = first; i != last; i++)

template <class Loop> __global__ void run(int first, int last, const unsigned* table, unsigned* out) {
  out[threadIdx.x] = Loop::run(threadIdx.x, first, last, table);
}

template <class Loop> void check() {
  const std::vector<unsigned> table{3, 141, 59, 26, 535, 89, 79, 323};
  unsigned *on_gpu = on_device(table), *out = (unsigned*)pinned();
  for (int first : {0, -7, INT_MIN + 8, INT_MAX - 40}) {
    for (int length = 0; length < 32; length++) {
      // A counter without a sign would wrap before it passed this bound.
      if (std::is_same_v<Loop, Unsigned> && first + length == -1) continue;
      run<Loop><<<1, 8>>>(first, first + length, on_gpu, out);
      OK(hipDeviceSynchronize());
      for (unsigned lane = 0; lane < 8; lane++) CHECK(out[lane] == Loop::run(lane, first, first + length, table.data()));
    }
  }
}

int main() { check<Up>(), check<Down>(), check<UpInSteps>(), check<DownInSteps>(), check<Unsigned>(), check<Around>(), check<Wide>(); }
