// Three OpenMP kernels, which scripts/bench-openmp builds once for a GPU and once for the host alone.
// It prints each kernel's name, its best time in seconds and a checksum.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = 1 << 24, SIDE = 2048, BODIES = 4096 };
static float *a, *b, *c;

static void triad(float* a, const float* b, const float* c) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < ELEMENTS; i++) a[i] = b[i] + 3 * c[i];
}

static void jacobi(float* a, const float* b, const float* c) {
#pragma omp target teams distribute parallel for
  for (int i = SIDE; i < (SIDE - 1) * SIDE; i++) a[i] = (b[i - 1] + b[i + 1] + b[i - SIDE] + b[i + SIDE] + c[i]) / 4;
}

static void nbody(float* a, const float* b, const float* c) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < BODIES; i++) {
    float pull = 0;
    for (int j = 0; j < BODIES; j++) {
      float x = b[j] - b[i], y = c[j] - c[i], squared = x * x + y * y + 1;
      pull += fabsf(x) / (squared * sqrtf(squared));
    }
    a[i] = pull;
  }
}

static void measure(const char* name, void (*kernel)(float*, const float*, const float*)) {
  double best = 1e9, sum = 0, end = omp_get_wtime() + 1;
  for (int round = 0; round < 3 || omp_get_wtime() < end; round++) {
    double start = omp_get_wtime();
    kernel(a, b, c);
    best = fmin(best, omp_get_wtime() - start);
  }
#pragma omp target update from(a[:ELEMENTS])
  for (int i = 0; i < 2 * BODIES; i++) sum += a[i];
  printf("%s %g %.4g\n", name, best, sum);
}

int main(void) {
  a = calloc(ELEMENTS, sizeof *a), b = malloc(ELEMENTS * sizeof *b), c = malloc(ELEMENTS * sizeof *c);
  for (int i = 0; i < ELEMENTS; i++) b[i] = i % 97, c[i] = i % 31;
#pragma omp target data map(to : a[:ELEMENTS], b[:ELEMENTS], c[:ELEMENTS])
  {
    measure("triad", triad);
    measure("jacobi", jacobi);
    measure("nbody", nbody);
  }
}
