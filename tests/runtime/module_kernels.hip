// The module that modules.hip, stress.hip and hip7.hip load.
#include <hip/hip_runtime.h>

__device__ int counter = 5;
__device__ short sizes[3];
__managed__ int shared = 6;
texture<float, 2> plane;
texture<int, 1> line;

extern "C" __global__ void count(int* out, char step) {
  if (threadIdx.x + blockIdx.x == 0) out[0] = counter += step, out[1] = shared++, out[2] = gridDim.x, out[3] = blockDim.x;
}

#ifdef __gfx1250__
// It has no textures, so these two are only counted.
extern "C" __global__ void read_plane() {}
extern "C" __global__ void read_line() {}
#else
extern "C" __global__ void read_plane(float* out, float x, float y) { *out = tex2D(plane, x, y); }
extern "C" __global__ void read_line(int* out, int x) { *out = tex1Dfetch(line, x); }
#endif
