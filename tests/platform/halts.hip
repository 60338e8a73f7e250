#include <hip/hip_runtime.h>

// The tests hold waves at this instruction, and read the thread's number from its register.
__device__ unsigned mark(unsigned thread) {
  unsigned copy;
  asm volatile("v_bfrev_b32 v40, %1\n v_bfrev_b32 %0, v40" : "=v"(copy) : "v"(thread) : "v40", "memory");
  return copy;
}

// Each wave takes tickets, so they record the order of the turns. The store to `cell` comes after a cut.
extern "C" __global__ void tickets(unsigned* next, unsigned* taken) {
  __shared__ volatile unsigned cell;
  const unsigned thread = blockIdx.x * 96 + threadIdx.x;
  cell = 0;
  __syncthreads();
  for (unsigned round = 0; round < 4; round++) {
    cell = cell + 1;
    taken[mark(thread) * 4 + round] = atomicAdd(next, 1);
    __syncthreads();
  }
}

// No workgroup ends before the last has been past the mark, so all are live then.
extern "C" __global__ void gather(unsigned* flags, unsigned*) {
  const unsigned thread = blockIdx.x * 96 + threadIdx.x;
  if (threadIdx.x == 64) {
    atomicAdd(flags, 1);
    while (atomicOr(flags, 0) < 6) __builtin_amdgcn_s_sleep(1);
    if (blockIdx.x == 5) atomicExch(flags + 1, mark(thread));
    while (atomicOr(flags + 1, 0) == 0) __builtin_amdgcn_s_sleep(1);
  }
  __syncthreads();
}
