#include "../host/job.h"

constexpr int n = 256;

#ifdef __AVX512F__
constexpr int vectors = 4;
#else
constexpr int vectors = 1;
#endif

// Keeps a tile of 4 rows by `vectors` x 16 columns in registers.
static void multiply(const float* a, const float* b, float* c) {
  parallel(n / 4, [=](int begin, int end) {
    for (int left = 0; left < n; left += 16 * vectors)
      for (int top = begin * 4; top < end * 4; top += 4) {
        floats sums[4][vectors] = {};
        for (int k = 0; k < n; k++)
          for (int i = 0; i < 4; i++)
            for (int j = 0; j < vectors; j++)
              sums[i][j] += a[(top + i) * n + k] * *(const floats*)&b[k * n + left + 16 * j];
        for (int i = 0; i < 4; i++)
          for (int j = 0; j < vectors; j++) *(floats*)&c[(top + i) * n + left + 16 * j] = sums[i][j];
      }
  });
}

static void sgemm(Job& job, const char* kernel, unsigned sums_per_side) {
  job.launch(kernel, {n / sums_per_side, n / sums_per_side}, {16, 16});
  job.scalar(n);
  const float* a = job.input<float>(n * n, random_unit);
  const float* b = job.input<float>(n * n, random_unit);
  float* c = job.output<float>(n * n);
  job.tolerance = 1e-5;
  job.native = [=] { multiply(a, b, c); };
}

CASE(sgemm_tiled, "core compute") { sgemm(job, "sgemm_tiled", 1); }
CASE(sgemm_4x4, "core regular compute") { sgemm(job, "sgemm_4x4", 4); }
CASE(sgemm_8x8, "core regular") { sgemm(job, "sgemm_8x8", 8); }

// Rows of 4 to 28 entries, in random columns.
CASE(spmv, "core regular") {
  constexpr int rows = 1 << 15;
  job.launch("spmv", {rows}, {256});
  job.scalar(rows);
  int total = 0;
  const int* starts = job.input<int>(rows + 1, [&](size_t row) { return total += row ? 4 + random_bits() % 25 : 0; });
  const int* columns = job.input<int>(total, [](size_t) { return random_bits() % rows; });
  const float* values = job.input<float>(total, random_unit);
  const float* x = job.input<float>(rows, random_unit);
  float* y = job.output<float>(rows);
  job.tolerance = 1e-5;
  job.native = [=] {
    parallel(rows, [=](int begin, int end) {
      for (int row = begin; row < end; row++) {
        float sum = 0;
        // Rows this short are quicker without gathers.
#pragma clang loop vectorize(disable) unroll(disable)
        for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
        y[row] = sum;
      }
    });
  };
}

CASE(matrix_cores, "hip-only") {
  job.launch("matrix_cores", {n / 32 * 64, n / 16}, {64});
  job.scalar(n);
  const _Float16* a = job.input<_Float16>(n * n, random_unit);
  const _Float16* b = job.input<_Float16>(n * n, random_unit);
  float* c = job.output<float>(n * n);
  job.tolerance = 1e-4;
  job.native = [=] {
    alignas(64) static float wide_a[n * n], wide_b[n * n];
    parallel(n, [=](int begin, int end) {
      std::copy(a + begin * n, a + end * n, wide_a + begin * n);
      for (int k = begin; k < end; k++)
        for (int column = 0; column < n; column++) wide_b[k * n + column] = b[column * n + k];
    });
    multiply(wide_a, wide_b, c);
  };
}
