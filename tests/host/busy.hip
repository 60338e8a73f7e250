// A right program that makes rosehip start every kind of thread. As a library it serves a host with a sanitizer.
#include "host.h"

__global__ void add(int* cells, int value) { cells[blockIdx.x * 64 + threadIdx.x] += value; }

extern "C" void launch_add(int* cells, int count, int value, hipStream_t stream) {
  add<<<count / 64, 64, 0, stream>>>(cells, value);
}

#ifndef LIBRARY
int main() {
  const int count = 16 << 20;
  int* cells = on_device(Ints(count, 1));
  store<<<count / 64, 64>>>(cells, 2);
  launch_add(cells, count, 3, nullptr);
  CHECK(fetch(cells, count) == Ints(count, 5));

  // Each host function holds a thread until all have begun.
  static pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, 48);
  for (int stream = 0; stream < 48; stream++) {
    const auto meet = [](void*) {
      void* volatile block = malloc(100);
      free(block), pthread_barrier_wait(&all);
    };
    OK(hipLaunchHostFunc(GET(hipStream_t, hipStreamCreate), meet, nullptr));
  }
  FINISHED();
  for (int round = 0; round < 40; round++) OK(hipFree(GET(void*, hipMalloc, 100 << 20)));

  // Most of the address space is still the program's.
  pages(size_t{2} << 30, PROT_NONE);
  return done();
}
#endif
