// A busy kernel is compiled again for the arguments that decide its loop. Each launch must still get its own.
#include <unistd.h>

#include "engines.h"

constexpr int Rows = 512, Width = 300;

__global__ void sum_rows(const int* in, int* out, int count) {
  __shared__ int parts[64];
  int sum = 0;
  for (int i = threadIdx.x; i < count; i += 64) sum += in[blockIdx.x * Width + i];
  parts[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = parts[0] + parts[20] + parts[63];
}

// It ends a few rounds after the file that its argument names has appeared.
int main(int, char** argv) {
  int *in = shared<int>(Rows * Width), *out = shared<int>(Rows);
  for (int i = 0; i < Rows * Width; i++) in[i] = i % 977;
  for (int round = 0, left = 50; left > 0; round++, left -= access(argv[1], F_OK) == 0) {
    // Two counts are usual, and more are rare than are kept track of.
    const int count = round % 4 == 3 ? round / 4 % Width : round % 2 ? 70 : 200;
    sum_rows<<<Rows, 64>>>(in, out, count);
    OK(hipDeviceSynchronize());
    const int row = round % Rows;
    int expected = 0;
    for (int i = 0; i < count; i++) expected += i % 64 == 0 || i % 64 == 20 || i % 64 == 63 ? in[row * Width + i] : 0;
    EXPECT(out[row] == expected);
  }
}
