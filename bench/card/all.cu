// The same kernels for nvcc. The two that only HIP can say are said again in CUDA's words.
#include <cuda_fp16.h>
#include <mma.h>

#include "../kernels/opencl_in_hip.h"

#include "../kernels/arithmetic.cl"
#include "../kernels/cooperative.cl"
#include "../kernels/grids.cl"
#include "../kernels/matrices.cl"
#include "../kernels/streaming.cl"

#define SHUFFLE_XOR(value, step) __shfl_xor_sync(~0u, value, step)
#include "kernels.h"

#include "further.h"

kernel void reduce_shuffle(const float* restrict in, float* restrict sums) {
  local float partial[8];
  float sum = in[get_global_id(0)];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < 8; warp++) sum += partial[warp];
  sums[blockIdx.x] = sum;
}

kernel void matrix_cores(int n, const half* restrict a, const half* restrict b, float* restrict c) {
  using namespace nvcuda::wmma;
  const int top = blockIdx.y * 16, left = blockIdx.x * 32 + threadIdx.x / 32 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> rows;
  fragment<matrix_b, 16, 16, 16, half, col_major> columns;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(rows, a + top * n + k, n);
    load_matrix_sync(columns, b + left * n + k, n);
    mma_sync(sums, rows, columns, sums);
  }
  store_matrix_sync(c + top * n + left, sums, n, mem_row_major);
}
