// The other translation unit of linked.hip.
#include <hip/hip_runtime.h>

__device__ int offset = 2;
__device__ int scale(int value) { return value * 10; }
