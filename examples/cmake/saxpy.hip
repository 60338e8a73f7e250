// saxpy [COUNT]: computes y = 2x + y on the GPU, and checks it.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

void check(hipError_t error) {
  if (error == hipSuccess) return;
  std::fprintf(stderr, "%s\n", hipGetErrorString(error));
  std::exit(1);
}

__global__ void saxpy(float a, const float* x, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 1000;
  float *x, *y;
  check(hipMallocManaged(&x, count * sizeof *x));
  check(hipMallocManaged(&y, count * sizeof *y));
  for (int i = 0; i < count; i++) x[i] = i, y[i] = 1;

  saxpy<<<(count + 255) / 256, 256>>>(2, x, y, count);
  check(hipGetLastError());
  check(hipDeviceSynchronize());

  int wrong = 0;
  for (int i = 0; i < count; i++) wrong += y[i] != 2.f * i + 1;
  hipDeviceProp_t gpu;
  check(hipGetDeviceProperties(&gpu, 0));
  std::printf("%d of %d wrong on %s\n", wrong, count, gpu.gcnArchName);
  check(hipFree(x));
  check(hipFree(y));
  return wrong != 0;
}
