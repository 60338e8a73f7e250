// Each work-item reads its neighbours.
#ifdef __OPENCL_VERSION__
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
#define SAMPLE(image, u, v) read_imagef(image, linear, (float2)(u, v)).x
#endif

kernel void stencil(int n, global const float* restrict in, global float* restrict out) {
  Index x = get_global_id(0), y = get_global_id(1), at = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
}

kernel void stencil_3d(int n, global const float* restrict in, global float* restrict out) {
  Index x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), at = (z * n + y) * n + x;
  if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1)
    out[at] = 0.4f * in[at] + 0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
}

// The input has a border of two.
kernel void convolution(int n, global const float* restrict in, global const float* restrict weights,
                        global float* restrict out) {
  Index x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
#pragma unroll
  for (int tap = 0; tap < 25; tap++) sum += weights[tap] * in[(y + tap / 5) * (n + 4) + x + tap % 5];
  out[y * n + x] = sum;
}

kernel void transpose(int n, global const float* restrict in, global float* restrict out) {
  local float tile[16][17];
  Index x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

#ifndef __gfx1250__
kernel void rotate_image(int n, read_only image2d_t image, global float* out) {
  Index x = get_global_id(0), y = get_global_id(1);
  float u = (int)x - n / 2, v = (int)y - n / 2;
  out[y * n + x] = SAMPLE(image, 0.8f * u - 0.6f * v + n / 2, 0.6f * u + 0.8f * v + n / 2);
}
#endif
