// Short `if`s around loads, which a card runs under predicates. The loads that they skip would fault.
#include "../runtime/check.h"

#define KERNEL extern "C" __global__ void

constexpr int SIDE = 48, TAPS = 5;

__host__ __device__ inline unsigned filtered(const unsigned* const* rows, const unsigned* weights, int taps, int x, int y) {
  unsigned sum = 0;
  for (int down = 0; down < taps; down++)
    for (int across = 0; across < taps; across++) {
      const int row = y + down - taps / 2, column = x + across - taps / 2;
      if (row >= 0 && row < SIDE && column >= 0 && column < SIDE) sum = 3 * sum + weights[across] * rows[row][column];
    }
  return sum;
}

KERNEL filter(const unsigned* const* rows, const unsigned* weights, const unsigned*, int taps, unsigned* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * SIDE + x] = filtered(rows, weights, taps, x, y);
}

// No lane takes the second `if`, whose load is a scalar one.
KERNEL optional(const unsigned* const*, const unsigned* __restrict__ weights, const unsigned* __restrict__ null, int taps,
                unsigned* __restrict__ out) {
  unsigned sum = 1;
  if (threadIdx.x < taps) sum += weights[threadIdx.x];
  if (threadIdx.x > 100 * taps) sum *= *null;
  out[threadIdx.x] = sum;
}

// The compiler works out where `blockDim` lies on each side of the first `if`, and uses that address after it.
#define OWN int(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL sized(const unsigned* before, const unsigned* after, const unsigned* own, unsigned* out) {
  __shared__ unsigned cells[3][256];
  const int t = threadIdx.x;
  cells[0][t] = t ? before[OWN] : 0, cells[1][t] = t < 63 ? after[OWN] : 0, cells[2][t] = own[OWN];
  __syncthreads();
  out[OWN] = cells[0][t ^ 1] + cells[1][t ^ 1] + cells[2][t ^ 1];
}

int main() {
  const std::vector<unsigned> weights{3, 141, 59, 26, 535};
  std::vector<const unsigned*> rows(SIDE + 2 * TAPS);
  for (int y = 0; y < SIDE; y++) {
    unsigned* row = GET(unsigned*, hipHostMalloc, SIDE * sizeof(unsigned));
    for (int x = 0; x < SIDE; x++) row[x] = x * 7919 + y;
    rows[TAPS + y] = row;
  }
  unsigned *out = on_device(std::vector<unsigned>(SIDE * SIDE)), *on_gpu = on_device(weights);
  for (int taps : {1, 4, TAPS}) {
    filter<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(on_device(rows) + TAPS, on_gpu, nullptr, taps, out);
    const std::vector<unsigned> found = fetch(out, SIDE * SIDE);
    for (int at = 0; at < SIDE * SIDE; at++)
      CHECK(found[at] == filtered(&rows[TAPS], weights.data(), taps, at % SIDE, at / SIDE));
  }
  optional<<<1, 64>>>(nullptr, on_gpu, nullptr, TAPS, out);
  for (int t = 0; t < 64; t++) CHECK(fetch(out, 64)[t] == 1 + (t < TAPS ? weights[t] : 0));
  std::vector<unsigned> numbers(128);
  for (int at = 0; at < 128; at++) numbers[at] = at + 1;
  unsigned* in = on_device(numbers);
  sized<<<2, 64>>>(in, in, in, out);
  for (int at = 0; at < 128; at++) CHECK(fetch(out, 128)[at ^ 1] == numbers[at] * (1 + (at % 64 > 0) + (at % 64 < 63)));
}
