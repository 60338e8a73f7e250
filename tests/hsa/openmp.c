// openmp CASE: target regions that are right, or have a bug for the checker.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 1000
static int values[COUNT];

#pragma omp declare target
int offset = 1;
static __attribute__((noinline)) int square(int value) { return value * value + offset; }
#pragma omp end declare target

static void on_each_gpu(void) {
  for (int gpu = 0; gpu < omp_get_num_devices(); gpu++) {
    long sum = 0;
    int on_host = 1;
    double root = 2;
    offset = gpu;
#pragma omp target update to(offset) device(gpu)
#pragma omp target teams distribute parallel for map(from : values) device(gpu) nowait depend(out : values)
    for (int i = 0; i < COUNT; i++) values[i] = square(i);
#pragma omp target teams distribute parallel for map(to : values) reduction(+ : sum) device(gpu) depend(in : values)
    for (int i = 0; i < COUNT; i++) sum += values[i];
    // The first thread runs alone, and the others wait for it to give them work.
#pragma omp target map(on_host, root) device(gpu)
    {
      double* volatile half = malloc(sizeof *half);
      *half = log(root) / 2;
      root = exp(*half);
      free(half);
#pragma omp parallel num_threads(8)
#pragma omp single
      on_host = omp_is_initial_device();
    }
    printf("%ld %.4f on %s %d\n", sum, root, on_host ? "host" : "GPU", gpu);
  }
}

static void race(void) {
#pragma omp target teams distribute parallel for map(values) num_teams(2) thread_limit(64)
  for (int i = 0; i < COUNT; i++) values[i % 7] += i;  // The race.
}

static void overrun(int last) {
  int* some = calloc(COUNT, sizeof *some);
#pragma omp target teams distribute parallel for map(some[:COUNT])
  for (int i = 0; i <= last; i++) some[i] = i;  // The overrun.
}

static void fault(int* nowhere) {
#pragma omp target is_device_ptr(nowhere)
  *nowhere = 1;  // The fault.
}

int main(int count, char** words) {
  if (count == 1) on_each_gpu();
  else if (!strcmp(words[1], "race")) race();
  else if (!strcmp(words[1], "overrun")) overrun(COUNT);
  else fault((int*)4096);
}
