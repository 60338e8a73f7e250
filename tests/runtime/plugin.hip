// A library with a kernel, for lifetime.hip to open and close.
#include <hip/hip_runtime.h>

__device__ int calls;
__global__ void count_call(int* number) { *number = *number * 10 + ++calls; }
extern "C" void launch(int* number) { count_call<<<1, 1>>>(number); }
