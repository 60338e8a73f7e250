// Lets the OpenCL C sources compile as HIP or CUDA, with the idioms that a HIP programmer would have used.
#ifdef __HIP__
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#else
using hipTextureObject_t = cudaTextureObject_t;
#endif

// __global__ expands to the word `global`, which is about to mean nothing; the attribute has this spelling too.
#undef __global__
#define kernel extern "C" __attribute__((__global__))
#define global
#define local __shared__
#define Index int
#define restrict __restrict__
#define FUNCTION static __device__
#define BLOCK_OF_256 __launch_bounds__(256)

#define AXIS(of, axis) (axis == 0 ? unsigned(of.x) : axis == 1 ? unsigned(of.y) : unsigned(of.z))
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_global_id(axis) (AXIS(blockIdx, axis) * AXIS(blockDim, axis) + AXIS(threadIdx, axis))
#define get_global_size(axis) (AXIS(gridDim, axis) * AXIS(blockDim, axis))

#define barrier(fence) __syncthreads()
#define atomic_add atomicAdd
#define rsqrt rsqrtf
#define vload_half(index, values) __half2float((values)[index])
#define vstore_half(value, index, values) ((values)[index] = __float2half(value))

#define read_only
#define image2d_t hipTextureObject_t
#define SAMPLE(image, u, v) tex2D<float>(image, u, v)
