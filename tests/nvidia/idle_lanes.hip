// A uniform loop inside a loop that lanes leave at different times. It must end for the idle ones too.
#include <hip/hip_runtime.h>

__global__ void rounds(int n, double limit, double* cells) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    double sum = 0;
    if (limit < 1000) {
      int step = 0;
      do {
        for (double part = cells[i]; part > 1; part /= 3) sum++;
        step += 5;
      } while (step < limit);
    }
    cells[i] = sum;
  }
}

int main() {
  constexpr int n = 77;
  double* cells;
  if (hipHostMalloc(&cells, n * sizeof *cells)) return 2;
  for (int i = 0; i < n; i++) cells[i] = i % 2 ? 10 : 2;
  rounds<<<1, 64>>>(n, 12, cells);
  if (hipDeviceSynchronize()) return 3;
  for (int i = 0; i < n; i++)
    if (cells[i] != (i % 2 ? 9 : 3)) return 1;
}
