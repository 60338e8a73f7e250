// Has a bug, which `rosehip run --check examples/racy_scan.hip` finds: a thread may read a sum that has already grown.
#include <hip/hip_runtime.h>

__global__ void scan(int* data) {
  __shared__ int sums[256];
  const int i = threadIdx.x;
  sums[i] = data[i];
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    const int left = i >= step ? sums[i - step] : 0;
    sums[i] += left;
  }
  data[i] = sums[i];
}

int main() {
  int* data;
  if (hipMallocManaged(&data, 256 * sizeof(int)) != hipSuccess) return 1;
  for (int i = 0; i < 256; i++) data[i] = i;
  scan<<<1, 256>>>(data);
  return hipFree(data) != hipSuccess;
}
