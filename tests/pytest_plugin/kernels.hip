// Kernels with and without bugs. The tests call them through ctypes, and as a program whose argument names one.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__global__ void store_wave_size(int* out) { *out = warpSize; }

// It waits first, so that a launch returns well before the store.
__global__ void store_late(int* out) {
  for (const long start = wall_clock64(); wall_clock64() - start < 10'000'000;) {}
  *out = 1;
}

__global__ void spin(volatile int* stop) {
  while (!*stop) {}
}

__global__ void racy_shift(int* out) {
  __shared__ int values[128];
  values[threadIdx.x] = threadIdx.x;
  if (values[127 - threadIdx.x] == 0) *out = 1;
}

extern "C" {

int* allocate() {
  int* memory = nullptr;
  return hipMalloc(&memory, sizeof *memory) ? nullptr : memory;
}

int release(int* memory) { return hipFree(memory); }

// Gives HIP's error code, negated, if a call fails.
int wave_size(int* memory) {
  int size = 0;
  store_wave_size<<<1, 1>>>(memory);
  hipError_t error = hipGetLastError();
  if (!error) error = hipMemcpy(&size, memory, sizeof size, hipMemcpyDeviceToHost);
  return error ? -error : size;
}

int fault() {
  store_wave_size<<<1, 1>>>(nullptr);
  return hipDeviceSynchronize();
}

void fault_later() { store_late<<<1, 1>>>(nullptr); }

// The kernel runs until the host sets the flag that this returns.
int* start_spinning() {
  int* stop;
  if (hipHostMalloc(&stop, sizeof *stop)) return nullptr;
  *stop = 0;
  spin<<<1, 1>>>(stop);
  return stop;
}

int race(int* memory) {
  racy_shift<<<1, 128>>>(memory);
  return hipDeviceSynchronize();
}
}

int main(int, char** arguments) {
  int* memory = allocate();
  if (!std::strcmp(arguments[1], "fault")) return fault() != hipSuccess;
  if (!std::strcmp(arguments[1], "race") && race(memory)) return 1;
  std::printf("wave%d\n", wave_size(memory));
  return release(memory);
}
