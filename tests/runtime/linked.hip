// Built with -fgpu-rdc: device code uses a function and a variable of another translation unit.
#include "check.h"

extern __device__ int offset;
__device__ int scale(int value);
__global__ void use(int* value) { *value = scale(*value) + offset++; }

int main() {
  int* value = pinned(4);
  use<<<1, 1>>>(value);
  CHECK(fetch(value, 1)[0] == 42 && GET(int, hipMemcpyFromSymbol, offset, 4) == 3);
}
