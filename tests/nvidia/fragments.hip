// Products on WMMA, with their factors from memory, LDS and registers, and sums that are kept or scaled between them.
#include <hip/hip_runtime.h>

#include <cstdio>

template <class T, int count> using Vector = T __attribute__((ext_vector_type(count)));
constexpr int DEPTH = 64;
enum Way { FROM_MEMORY, FROM_LDS, COMPUTED, SCALED, WAYS };

__host__ __device__ int factor(int which, int line, int k) { return (which * 5 + line * 7 + k * k * 3 + line * k) % 9 - 4; }

template <Way way>
__global__ void multiply(int depth, const _Float16* factors, float* out) {
#if defined(__GFX11__) || defined(__GFX12__)
#ifdef __GFX11__
  constexpr int count = 16;
#else
  constexpr int count = 8;
#endif
  using Halves = Vector<_Float16, count>;
  __shared__ __align__(32) _Float16 copy[2 * 16 * DEPTH];
  for (int at = threadIdx.x; way == FROM_LDS && at < 2 * 16 * DEPTH; at += 32) copy[at] = factors[at];
  __syncthreads();
  const int line = threadIdx.x % 16, half = threadIdx.x / 16;
  Vector<float, 8> sums = float(line);
  for (int start = 0; start < depth; start += 16) {
    Halves parts[2];
    for (int which = 0; which < 2; which++) {
      parts[which] = *(const Halves*)&(way == FROM_LDS ? copy : factors)[(which * 16 + line) * DEPTH + start + half * (16 - count)];
      if (way == COMPUTED) parts[which] = -parts[which];
    }
#ifdef __GFX11__
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(parts[0], parts[1], sums);
#else
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(parts[0], parts[1], sums);
#endif
    if (way == SCALED) sums *= line % 2 + 1;
  }
  for (int item = 0; item < 8; item++) out[(count == 16 ? 2 * item + half : 8 * half + item) * 16 + line] = sums[item];
#endif
}

int main() {
  _Float16* factors;
  float* out;
  if (hipHostMalloc(&factors, 2 * 2 * 16 * DEPTH) || hipHostMalloc(&out, WAYS * 256 * sizeof(float))) return 2;
  for (int at = 0; at < 2 * 16 * DEPTH; at++) factors[at] = factor(at / DEPTH / 16, at / DEPTH % 16, at % DEPTH);
  const auto kernels = {multiply<FROM_MEMORY>, multiply<FROM_LDS>, multiply<COMPUTED>, multiply<SCALED>};
  for (int way = 0; way < WAYS; way++) kernels.begin()[way]<<<1, 32>>>(DEPTH, factors, out + 256 * way);
  if (hipDeviceSynchronize()) return 3;
  for (int at = 0; at < WAYS * 256; at++) {
    const int way = at / 256, row = at / 16 % 16, column = at % 16;
    float sum = column;
    for (int k = 0; k < DEPTH; k++) {
      sum += factor(0, row, k) * factor(1, column, k);
      if (way == SCALED && k % 16 == 15) sum *= column % 2 + 1;
    }
    if (out[at] != sum) return std::printf("way %d gives %g at %d, %d, not %g\n", way, out[at], row, column, sum), 1;
  }
}
