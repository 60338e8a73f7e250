// Kernels that wait for others must finish, even on one thread.
#include <hip/hip_cooperative_groups.h>

#include "engines.h"

__device__ int peek(int* cell) { return __hip_atomic_load(cell, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM); }

// A token goes from the last wave to the first.
__global__ void between_waves(int* out) {
  __shared__ volatile int token;
  if (threadIdx.x == 0) token = blockDim.x / warpSize - 1;
  __syncthreads();
  while (token != int(threadIdx.x / warpSize)) {}
  if (threadIdx.x % warpSize == 0) out[blockIdx.x]++, token = token - 1;
}

// Each workgroup waits for a neighbour, with LDS that must outlast the wait.
template <bool Sleeps>
__global__ void chain(int* sums, int direction) {
  __shared__ int own[128];
  own[threadIdx.x] = blockIdx.x + 1;
  __syncthreads();
  const unsigned before = blockIdx.x - direction;
  if (threadIdx.x > 0) return;
  while (before < gridDim.x && peek(&sums[before]) == 0)
    if (Sleeps) __builtin_amdgcn_s_sleep(1);
  atomicExch(&sums[blockIdx.x], own[127] + (before < gridDim.x ? peek(&sums[before]) : 0));
}

__global__ void rotate(int* cells, int rounds) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; round++) {
    const int next = cells[(grid.thread_rank() + 100) % grid.size()];
    grid.sync();
    cells[grid.thread_rank()] = next;
    grid.sync();
  }
}

__global__ void pass_on(int* cell, int expected) {
  while (atomicCAS(cell, expected, expected + 1) != expected) {}
}

struct Span {
  long start, end;
};

__global__ void delay(Span* spans, long ticks) {
  Span span{long(wall_clock64())};
  while ((span.end = wall_clock64()) < span.start + ticks) {}
  spans[blockIdx.x * blockDim.x + threadIdx.x] = span;
}

// It reads the clock in a loop, but does not wait.
__global__ void stamp(long* times, int count) {
#pragma nounroll
  for (int i = 0; i < count; i++) times[threadIdx.x * count + i] = wall_clock64();
}

void delays_overlap() {
  constexpr int blocks = 500, threads = 128, ticks = 1000;
  Span* spans = shared<Span>(blocks * threads);
  delay<<<blocks, threads>>>(spans, ticks);
  long* times = shared<long>(threads * 5);
  stamp<<<1, threads>>>(times, 5);
  OK(hipDeviceSynchronize());
  int overlaps = 0;
  for (int i = 0; i < blocks * threads; i++) EXPECT(spans[i].end >= spans[i].start + ticks);
  for (int i = 0; i < blocks * threads; i += threads) overlaps += spans[i + threads - 1].start < spans[i].end;
  EXPECT(overlaps > blocks / 2);
  for (int i = 0; i < threads * 5; i++) EXPECT(times[i] >= (i % 5 ? times[i - 1] : spans[0].end));
}

int main() {
  delays_overlap();

  int* counts = shared<int>(5);
  between_waves<<<5, 256>>>(counts);
  OK(hipDeviceSynchronize());
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  for (int i = 0; i < 5; i++) EXPECT(counts[i] == 256 / device.warpSize);

  int *forwards = shared<int>(2000), *backwards = shared<int>(20), *busily = shared<int>(3);
  chain<true><<<2000, 128>>>(forwards, 1);
  chain<true><<<20, 128>>>(backwards, -1);
  chain<false><<<3, 128>>>(busily, -1);
  OK(hipDeviceSynchronize());
  EXPECT(forwards[1999] == 2000 * 2001 / 2 && backwards[0] == 20 * 21 / 2 && busily[0] == 6);

  int *cells = shared<int>(40 * 128), rounds = 3;
  for (int i = 0; i < 40 * 128; i++) cells[i] = i;
  void* arguments[] = {&cells, &rounds};
  OK(hipLaunchCooperativeKernel(rotate, 40, 128, arguments, 0, nullptr));
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 40 * 128; i++) EXPECT(cells[i] == (i + 300) % (40 * 128));

  int* cell = shared<int>(1);
  for (int expected = 2; expected >= 0; expected--) {
    hipStream_t stream;
    OK(hipStreamCreate(&stream));
    pass_on<<<1, 1, 0, stream>>>(cell, expected);
  }
  OK(hipDeviceSynchronize());
  EXPECT(*cell == 3);
}
