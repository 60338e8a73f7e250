// Matrix products. All matrices are square and stored by rows.
#ifdef __OPENCL_VERSION__
#define BLOCK_OF_256
#endif

kernel void sgemm_tiled(int n, global const float* restrict a, global const float* restrict b, global float* restrict c) {
  local float a_tile[16][16], b_tile[16][16];
  Index x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

// Each work-item of a 16x16 block keeps SIZE x SIZE sums, 16 apart.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define SGEMM_IN_REGISTERS(name, SIZE)                                                                            \
  kernel void BLOCK_OF_256 name(int n, global const float* restrict a, global const float* restrict b,            \
                                global float* restrict c) {                                                       \
    local float a_tile[16 * SIZE][16], b_tile[16][16 * SIZE];                                                     \
    Index x = get_local_id(0), y = get_local_id(1);                                                                 \
    Index left = get_group_id(0) * 16 * SIZE, top = get_group_id(1) * 16 * SIZE;                                    \
    float sums[SIZE][SIZE];                                                                                       \
    UNROLLED(i, SIZE) UNROLLED(j, SIZE) sums[i][j] = 0;                                                           \
    for (int start = 0; start < n; start += 16) {                                                                 \
      UNROLLED(i, SIZE) {                                                                                         \
        a_tile[y + 16 * i][x] = a[(top + y + 16 * i) * n + start + x];                                            \
        b_tile[y][x + 16 * i] = b[(start + y) * n + left + x + 16 * i];                                           \
      }                                                                                                           \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                               \
      UNROLLED(k, 16) UNROLLED(i, SIZE) UNROLLED(j, SIZE) sums[i][j] += a_tile[y + 16 * i][k] * b_tile[k][x + 16 * j]; \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                               \
    }                                                                                                             \
    UNROLLED(i, SIZE) UNROLLED(j, SIZE) c[(top + y + 16 * i) * n + left + x + 16 * j] = sums[i][j];               \
  }

SGEMM_IN_REGISTERS(sgemm_4x4, 4)
SGEMM_IN_REGISTERS(sgemm_8x8, 8)

kernel void spmv(int rows, global const int* restrict starts, global const int* restrict columns,
                 global const float* restrict values, global const float* restrict x, global float* restrict y) {
  Index row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
  y[row] = sum;
}

#ifdef __HIP__
template <class T, int count> using Vector = T __attribute__((ext_vector_type(count)));

// A block of 64 computes two 16x16 tiles, with WMMA or MFMA. `b` is transposed.
kernel void matrix_cores(int n, const _Float16* restrict a, const _Float16* restrict b, float* restrict c) {
  int lane = threadIdx.x % warpSize, top = blockIdx.y * 16;
  for (int tile = threadIdx.x / warpSize; tile < 2; tile += 64 / warpSize) {
    int column = blockIdx.x * 32 + tile * 16 + lane % 16;
    const _Float16 *a_row = a + (top + lane % 16) * n, *b_column = b + column * n;
#if defined(__GFX11__)
    using Halves = Vector<_Float16, 16>;
    Vector<float, 8> sums = 0;
    for (int k = 0; k < n; k += 16)
      sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(*(const Halves*)(a_row + k), *(const Halves*)(b_column + k), sums);
    UNROLLED(i, 8) c[(top + 2 * i + lane / 16) * n + column] = sums[i];
#elif defined(__GFX12__)
#ifdef __gfx1250__
    constexpr int held = 16;
#define WMMA(a, b, sums) __builtin_amdgcn_wmma_f32_16x16x32_f16(false, a, false, b, 0, sums, false, false)
#else
    constexpr int held = 8;
#define WMMA __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#endif
    using Halves = Vector<_Float16, held>;
    Vector<float, 8> sums = 0;
    for (int k = lane / 16 * held, step = 0; step < n / (2 * held); k += 2 * held, step++)
      sums = WMMA(*(const Halves*)(a_row + k), *(const Halves*)(b_column + k), sums);
    UNROLLED(i, 8) c[(top + lane / 16 * 8 + i) * n + column] = sums[i];
#elif defined(__GFX9__)
    using Halves = Vector<_Float16, 4>;
    Vector<float, 4> sums = 0;
    for (int k = lane / 16 * 4, step = 0; step < n / 16; k += 16, step++)
      sums = __builtin_amdgcn_mfma_f32_16x16x16f16(*(const Halves*)(a_row + k), *(const Halves*)(b_column + k), sums, 0, 0, 0);
    UNROLLED(i, 4) c[(top + lane / 16 * 4 + i) * n + column] = sums[i];
#endif
  }
}
#endif
