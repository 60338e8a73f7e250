// Kernels without races that count on the order of a wave's accesses, and on that of the code between waves.
#include <algorithm>

#include "../runtime/check.h"

#define KERNEL extern "C" __global__ void

constexpr int BLOCK = 256, BLOCKS = 1024, COUNT = BLOCK * BLOCKS;

__device__ inline int own() { return blockIdx.x * BLOCK + threadIdx.x; }

// It leaves no instruction.
__device__ inline void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Holds back the upper half of each wave. Gives zero.
__device__ inline int dawdle(const int* zeros) {
  int at = 0;
#pragma nounroll
  for (int turn = threadIdx.x & warpSize / 2; turn; turn--) at = zeros[at + turn * 64];
  return at;
}

__device__ inline int opposite(int index) { return index ^ (warpSize - 1); }

KERNEL scalar_then_store(int* cells, int* out, const int*, int count) {
  const int old = cells[blockIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) cells[blockIdx.x] = -1;
  __syncthreads();
  if (threadIdx.x < count) out[own()] = old;
}

KERNEL load_after_store(int* cells, int* out, const int* zeros, int) {
  cells[own()] = dawdle(zeros) - own();
  sync_wave();
  out[own()] = cells[opposite(own())];
}

KERNEL store_after_load(int* cells, int*, const int* zeros, int) {
  const int other = cells[opposite(own()) + dawdle(zeros)];
  sync_wave();
  cells[own()] = other;
}

KERNEL store_after_store(int*, int* out, const int* zeros, int) {
  out[own()] = dawdle(zeros) - 1;
  sync_wave();
  out[opposite(own())] = own();
}

KERNEL atomic_after_store(int*, int* out, const int* zeros, int) {
  __shared__ int bins[BLOCK];
  bins[threadIdx.x] = dawdle(zeros);
  sync_wave();
  atomicAdd(&bins[opposite(threadIdx.x)], own());
  __syncthreads();
  out[own()] = bins[threadIdx.x];
}

KERNEL through_flat(int* cells, int* out, const int* zeros, int count) {
  __shared__ int near[BLOCK];
  int* const mail = blockIdx.x & count >> 8 ? near : cells + blockIdx.x * BLOCK;
  mail[threadIdx.x] = dawdle(zeros) - own();
  sync_wave();
  out[own()] = mail[opposite(threadIdx.x)];
}

// Each store has an address of the lane's own, but the next round's is that of another lane.
KERNEL store_in_each_round(int*, int* out, const int* zeros, int count) {
  if (threadIdx.x >= warpSize) return;
  int* cell = out + own() + dawdle(zeros);
#pragma nounroll
  for (int round = 0; round < count / 8; round++, cell++) {
    *cell = round;
    sync_wave();
  }
}

// Lane 0 speaks for what the whole wave has left in LDS.
KERNEL last_wave_copies(int* cells, int* out, const int* zeros, int) {
  __shared__ int parts[BLOCK];
  parts[threadIdx.x] = dawdle(zeros) + own();
  sync_wave();
  if (threadIdx.x % warpSize) return;
  __threadfence_block();
  if (atomicAdd(&cells[blockIdx.x], 1) != blockIdx.x + BLOCK / warpSize - 1) return;
  __threadfence_block();
#pragma nounroll
  for (int at = BLOCK; at--;) out[blockIdx.x * BLOCK + at] = parts[at];
}

// The only wait for the stores is the barrier's.
KERNEL release_after_barrier(int* cells, int* out, const int*, int) {
  out[own()] = own();
  __syncthreads();
  if (threadIdx.x == 0) __hip_atomic_store(&cells[blockIdx.x], 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// Nothing proves that these are aligned.
KERNEL whole_words(long** places) {
  const long word = __hip_atomic_load(places[threadIdx.x], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_store(places[threadIdx.x] + 1, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// No lane can tell the order of these.
KERNEL own_cells(int* cells, int*, const int*, int) {
  __shared__ int near[2][BLOCK];
  near[0][threadIdx.x] = cells[own()]++, near[1][threadIdx.x] = own();
  __syncthreads();
  cells[own()] += near[0][BLOCK - 1 - threadIdx.x] - near[1][BLOCK - 1 - threadIdx.x];
}

KERNEL counts(int*, int* out, const int*, int) {
  atomicAdd(&out[opposite(own())], own());
  atomicAdd(&out[own()], 1);
}

// This one has a race, which any GPU forgives: the halves of a wave must not part over it.
KERNEL stops_when_found(int* cells, int* out, const int* zeros, int) {
  if (cells[0]) return;
  out[own()] = dawdle(zeros);
  sync_wave();
  out[opposite(own())] = 0;
  if (own() == COUNT / 4) cells[0] = 1;
}

KERNEL stops_after_barrier(int* cells, int* out, const int* zeros, int) {
  if (cells[0]) return;
  const int zero = dawdle(zeros);
  __syncthreads();
  out[own()] = zero;
  sync_wave();
  out[opposite(own())] = 0;
}

// Some threads leave, and only the last 32 come to the first store.
KERNEL some_go_round(int* cells, int* out, const int* zeros, int count) {
  if (threadIdx.x < count * 3 / 8) return;
  const int zero = dawdle(zeros);
  if (threadIdx.x >= count - 32) cells[own()] = zero + 7;
  sync_wave();
  out[own()] = cells[opposite(own())] + zero;
}

int failures;

// `cells` starts as 0, 1, 2 and so on, and `out` as zeros.
template <class Expected> void gives(const char* name, void (*kernel)(int*, int*, const int*, int), bool in_cells, Expected expected) {
  Ints numbers(COUNT);
  for (int i = 0; i < COUNT; i++) numbers[i] = i;
  int *cells = on_device(numbers), *out = on_device(Ints(COUNT)), *zeros = on_device(Ints(4096)), wrong = 0;
  kernel<<<BLOCKS, BLOCK>>>(cells, out, zeros, BLOCK);
  const Ints found = fetch(in_cells ? cells : out, COUNT);
  for (int i = 0; i < COUNT; i++) wrong += found[i] != expected(i);
  if (wrong) failures++, fprintf(stderr, "%s has %d wrong\n", name, wrong);
  for (int* buffer : {cells, out, zeros}) OK(hipFree(buffer));
}

#define OUT(kernel, ...) gives(#kernel, kernel, false, [=](int i) { return __VA_ARGS__; })
#define CELLS(kernel, ...) gives(#kernel, kernel, true, [=](int i) { return __VA_ARGS__; })

int main() {
  const int last = GET(int, hipDeviceGetAttribute, hipDeviceAttributeWarpSize, 0) - 1;
  OUT(scalar_then_store, i / BLOCK);
  OUT(load_after_store, -(i ^ last));
  CELLS(store_after_load, i ^ last);
  OUT(store_after_store, i ^ last);
  OUT(atomic_after_store, i ^ last);
  OUT(through_flat, -(i ^ last));
  OUT(store_in_each_round, i % BLOCK > last + 31 ? 0 : std::min(i % BLOCK, 31));
  OUT(last_wave_copies, i);
  OUT(release_after_barrier, i);
  CELLS(own_cells, i + 1);
  OUT(counts, (i ^ last) + 1);
  OUT(stops_when_found, 0);
  OUT(stops_after_barrier, 0);
  OUT(some_go_round, i % BLOCK < 96 ? 0 : (i ^ last) % BLOCK >= BLOCK - 32 ? 7 : i ^ last);
  return failures != 0;
}
