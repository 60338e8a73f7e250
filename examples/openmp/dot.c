// A dot product with OpenMP's offloading.
#include <omp.h>
#include <stdio.h>

#define COUNT 100000
static double x[COUNT], y[COUNT];

int main(void) {
  for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 2;
  double sum = 0;
  int on_host = 1;
#pragma omp target teams distribute parallel for map(to : x, y) map(from : on_host) reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) {
    sum += x[i] * y[i];
    if (i == 0) on_host = omp_is_initial_device();
  }
  printf("The product is %.0f, on the %s\n", sum, on_host ? "host" : "GPU");
}
