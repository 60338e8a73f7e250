// A fence of each scope, in a kernel that is named after it.
#include <hip/hip_runtime.h>

#define AROUND(name, fence)                    \
  extern "C" __global__ void name(int* data) { \
    data[threadIdx.x] = 1;                     \
    fence;                                     \
    data[1024] = data[threadIdx.x + 1];        \
  }

AROUND(of_barrier, __syncthreads())
AROUND(of_block, __threadfence_block())
AROUND(of_device, __threadfence())
AROUND(of_system, __threadfence_system())
#ifdef __gfx1250__
AROUND(of_cluster, __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "cluster"))
#endif
