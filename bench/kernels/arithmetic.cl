// Much arithmetic for each byte.
#ifdef __OPENCL_VERSION__
#define FUNCTION
#endif

kernel void mandelbrot(int n, global int* counts) {
  int column = get_global_id(0), row = get_global_id(1), count = 0;
  float re = column * 3.0f / n - 2.0f, im = row * 3.0f / n - 1.5f, x = 0, y = 0;
  for (; count < 256 && x * x + y * y <= 4.0f; count++) {
    float next = x * x - y * y + re;
    y = 2.0f * x * y + im;
    x = next;
  }
  counts[row * n + column] = count;
}

// A body is x, y, z and mass.
kernel void nbody(int n, global const float4* restrict bodies, global float* restrict forces) {
  Index i = get_global_id(0);
  float4 self = bodies[i];
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f), pull = other.w * inverse * inverse * inverse;
    x += pull * dx;
    y += pull * dy;
    z += pull * dz;
  }
  forces[i] = x;
  forces[n + i] = y;
  forces[2 * n + i] = z;
}

// A rational function of degree 12.
kernel void rational_f64(global const double* restrict in, global double* restrict out) {
  double x = in[get_global_id(0)], above = 1, below = 1;
#pragma unroll
  for (int k = 1; k <= 12; k++) {
    above = above * x + 1.0 / k;
    below = below * x + k;
  }
  out[get_global_id(0)] = above / below;
}

kernel void hash(global const uint* restrict in, global uint* restrict out) {
  uint state = in[get_global_id(0)];
#pragma unroll
  for (uint round = 0; round < 8; round++) {
    state = (state << 13 | state >> 19) * 0xcc9e2d51u + round;
    state ^= state >> 15;
  }
  out[get_global_id(0)] = state;
}

// Box and Muller's transform, then the logistic function.
kernel void transcendental(global const float* restrict u, global const float* restrict v, global float* restrict out) {
  Index i = get_global_id(0);
  float normal = sqrt(-2.0f * log(1.0f - u[i])) * cos(6.2831853f * v[i]);
  out[i] = 1.0f / (1.0f + exp(-normal));
}

// The table is too large for registers, and data decides where it is read and written.
kernel void spills(global const uint* restrict seeds, global uint* restrict out) {
  uint table[64], state = seeds[get_global_id(0)];
  for (int i = 0; i < 64; i++) table[i] = state + i;
  for (int i = 0; i < 64; i++) {
    state = state * 1664525u + table[i];
    table[state >> 26] ^= state;
  }
  out[get_global_id(0)] = state;
}

FUNCTION __attribute__((noinline)) float logistic_map(float x, float rate) { return rate * x * (1.0f - x); }

kernel void calls(int steps, global const float* restrict rates, global float* restrict out) {
  float x = 0.3f, rate = rates[get_global_id(0)];
  for (int step = 0; step < steps; step++) x = logistic_map(x, rate);
  out[get_global_id(0)] = x;
}
