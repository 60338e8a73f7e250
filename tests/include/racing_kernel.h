// The frame of the kernels that tests/random/racing.rs writes. Only the waves of one workgroup race with each other.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define RACING_KERNEL(name, ...)                                         \
  __global__ void name(unsigned* all, unsigned n) {                      \
    __shared__ unsigned cells[256];                                      \
    const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;           \
    unsigned *out = all + 256 * blockIdx.x, v = t + 1, own[5] = {n, t};  \
    _Pragma("unroll") for (int part = 0; part < 8; part++) cells[t % 32 + 32 * part] = part; \
    __syncthreads();                                                     \
    __VA_ARGS__                                                          \
    out[t] += v;                                                         \
  }

// Prints a digest of the kernel's results for several arguments.
inline void show(int number, void (*kernel)(unsigned*, unsigned), dim3 block) {
  constexpr int Groups = 3;
  unsigned *out, digest = 0;
  if (hipHostMalloc(&out, Groups * 256 * sizeof *out) != hipSuccess) std::exit(1);
  for (unsigned n = 0; n < 4; n++) {
    for (int i = 0; i < Groups * 256; i++) out[i] = i;
    kernel<<<Groups, block>>>(out, n);
    if (hipDeviceSynchronize() != hipSuccess) std::exit(1);
    for (int i = 0; i < Groups * 256; i++) digest = digest * 0x9e3779b1 + out[i];
  }
  std::printf("%d: %08x\n", number, digest);
}
