// Races between the waves of a workgroup that a GPU forgives, because its waves keep pace with each other. Each kernel
// must give the result of that pace.
#include <vector>

#include "engines.h"

constexpr int N = 256;
__device__ int scale = 3;

__global__ void divide_by_first(int* row) { row[threadIdx.x] /= row[0]; }
__global__ void subtract_last(int* row) { row[threadIdx.x] -= row[N - 1]; }

__attribute__((noinline)) __device__ void subtract(int* row, int index, int pivot) { row[index] -= row[pivot]; }
__global__ void subtract_in_call(int* row) { subtract(row, threadIdx.x, 0); }

// The load is outside the loop, and the stores are inside it.
__global__ void subtract_in_loop(int* row) {
  const int first = row[0];
#pragma nounroll
  for (int i = threadIdx.x; i < 4 * N; i += blockDim.x) row[i] -= first;
}

__global__ void replace_variable(int* row) {
  row[threadIdx.x] = scale;
  if (threadIdx.x == 0) scale = 0;
}

__global__ void reset_counter(int* row) {
  const int count = row[N];
  if (threadIdx.x == 0) atomicExch(&row[N], 0);
  row[threadIdx.x] = count;
}

// Whichever thread holds the pivot overwrites it, as in an LU factorisation.
__global__ void winner_overwrites(int* row) {
  __shared__ int column[N];
  column[threadIdx.x] = threadIdx.x * 7 % 251;
  __syncthreads();
  int pivot = 0;
  for (int i = 1; i < N; i++) pivot = column[i] > column[pivot] ? i : pivot;
  if (threadIdx.x == pivot) column[pivot] = 0;
  row[threadIdx.x] = pivot;
}

// The barrier at the end of each round is missing.
__global__ void reuse_tile(int* row) {
  __shared__ int tile[N];
  int sum = 0;
#pragma nounroll
  for (int round = 0; round < 4; round++) {
    tile[threadIdx.x] = row[round * N + threadIdx.x];
    __syncthreads();
    sum += tile[(threadIdx.x + 100) % N];
  }
  __syncthreads();
  row[threadIdx.x] = sum;
}

// Thread 0 writes at once after the barrier, and the others read later.
__global__ void early_write(int* row) {
  __shared__ volatile int message;
  if (threadIdx.x == 0) message = 1;
  __syncthreads();
  if (threadIdx.x == 0) message = 2;
  row[threadIdx.x] += message;
}

template <int By>
__global__ void shift_in_place(int* row) {
  __shared__ int tile[N + 2];
  volatile int* own = &tile[threadIdx.x + 1];
  *own = row[threadIdx.x];
  if (threadIdx.x == 0) tile[0] = tile[N + 1] = 0;
  __syncthreads();
  *own = own[By];
  __syncthreads();
  row[threadIdx.x] = *own;
}

// Every row of the block does the same work.
__global__ void double_each(int* row) {
  for (int i = threadIdx.x; i < N; i += blockDim.x) row[i] *= 2;
}

int failures;

// The row starts as 6, 12, 18 and so on.
void expect(const char* name, void (*kernel)(int*), dim3 block, int count, int (*wanted)(int)) {
  int* row = shared<int>(4 * N);
  for (int i = 0; i < 4 * N; i++) row[i] = 6 * (i + 1);
  kernel<<<1, block>>>(row);
  OK(hipDeviceSynchronize());
  int wrong = 0;
  for (int i = 0; i < count; i++) wrong += row[i] != wanted(i);
  if (wrong) std::printf("%s: %d of %d wrong\n", name, wrong, count), failures++;
  OK(hipHostFree(row));
}
#define CASE(kernel, block, count, wanted) expect(#kernel, kernel, block, count, [](int i) { return wanted; })

int main() {
  CASE(divide_by_first, N, N, i + 1);
  CASE(subtract_last, N, N, 6 * (i + 1 - N));
  CASE(subtract_in_call, N, N, 6 * i);
  CASE(subtract_in_loop, N, 4 * N, 6 * i);
  CASE(replace_variable, N, N, 3);
  CASE(reset_counter, N, N, 6 * (N + 1));
  CASE(winner_overwrites, N, N, 215);
  CASE(reuse_tile, N, N, 6 * (4 * ((i + 100) % N + 1) + 6 * N));
#ifdef __OPTIMIZE__  // Otherwise the waves keep pace so closely that the readers come first.
  CASE(early_write, N, N, 6 * (i + 1) + 2);
#endif
  CASE(shift_in_place<-1>, N, N, 6 * i);
  CASE(shift_in_place<1>, N, N, i + 1 < N ? 6 * (i + 2) : 0);
  CASE(double_each, dim3(1, N), N, 12 * (i + 1));
  CASE(double_each, dim3(64, 4), N, 12 * (i + 1));
  return failures;
}
