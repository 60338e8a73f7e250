// Each work-item handles its own elements.

kernel void tiny(global int* out) { out[get_global_id(0)] = 42; }

kernel void saxpy(int n, float a, global const float* restrict x, global float* restrict y) {
  Index i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void half_axpy(int n, float a, global const half* restrict x, global const half* restrict y,
                      global half* restrict out) {
  Index i = get_global_id(0);
  if (i < n) vstore_half(a * vload_half(i, x) + vload_half(i, y), i, out);
}

kernel void grid_stride(int n, global const float* restrict x, global const float* restrict y,
                        global float* restrict out) {
  for (Index i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = x[i] + 3.0f * y[i];
}

kernel void grayscale(int n, global const uint* restrict pixels, global unsigned char* restrict gray) {
  Index i = get_global_id(0);
  if (i >= n) return;
  uint pixel = pixels[i];
  gray[i] = (77 * (pixel & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel >> 16 & 255)) >> 8;
}

kernel void add_bias(int width, int height, global const float* restrict in, global const float* restrict bias,
                     global float* restrict out) {
  Index x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) out[y * width + x] = fmax(in[y * width + x] + bias[x], 0.0f);
}
