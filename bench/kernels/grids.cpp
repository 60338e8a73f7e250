#include "../host/job.h"

CASE(stencil, "core regular") {
  constexpr int n = 1024;
  job.launch("stencil", {n, n}, {16, 16});
  job.scalar(n);
  const float* in = job.input<float>(n * n, random_unit);
  float* out = job.output<float>(n * n);
  job.tolerance = 1e-6;
  job.native = [=] {
    parallel(n - 2, [=](int begin, int end) {
      for (int y = begin + 1; y <= end; y++)
        for (int at = y * n + 1; at < y * n + n - 1; at++)
          out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
    });
  };
}

CASE(stencil_3d, "regular") {
  const int n = job.is_for_card ? 256 : 96;  // its grid cannot be repeated along z
  const unsigned side = n;
  job.launch("stencil_3d", {side, side, side}, {32, 4, 2});
  job.scalar(n);
  const float* in = job.input<float>(n * n * n, random_unit);
  float* out = job.output<float>(n * n * n);
  job.tolerance = 1e-6;
  job.native = [=] {
    parallel(n - 2, [=](int begin, int end) {
      for (int z = begin + 1; z <= end; z++)
        for (int y = 1; y < n - 1; y++)
          for (int x = 1, at = (z * n + y) * n + 1; x < n - 1; x++, at++)
            out[at] = 0.4f * in[at] +
                      0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
    });
  };
}

CASE(convolution, "regular compute") {
  constexpr int n = 768;
  job.launch("convolution", {n, n}, {32, 8});
  job.scalar(n);
  const float* in = job.input<float>((n + 4) * (n + 4), random_unit);
  const float* weights = job.input<float>(25, random_unit);
  float* out = job.output<float>(n * n);
  job.tolerance = 1e-5;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      float taps[25];
      std::copy_n(weights, 25, taps);
      for (int y = begin; y < end; y++)
        for (int x = 0; x < n; x += 16) {
          floats sum = 0;
#pragma unroll
          for (int tap = 0; tap < 25; tap++)
            sum += taps[tap] * *(const floats*)&in[(y + tap / 5) * (n + 4) + x + tap % 5];
          *(floats*)&out[y * n + x] = sum;
        }
    });
  };
}

CASE(transpose, "core regular") {
  constexpr int n = 1008;
  job.launch("transpose", {n, n}, {16, 16});
  job.scalar(n);
  const float* in = job.input<float>(n * n, random_unit);
  float* out = job.output<float>(n * n);
  job.native = [=] {
    parallel(n / 16, [=](int begin, int end) {
      using Tile = float __attribute__((matrix_type(8, 8)));
      for (int top = begin * 16; top < end * 16; top += 16)
        for (int left = 0; left < n; left += 8)
          for (int y = top; y < top + 16; y += 8) {
            const Tile tile = __builtin_matrix_column_major_load(in + left * n + y, 8, 8, n);
            __builtin_matrix_column_major_store(__builtin_matrix_transpose(tile), out + y * n + left, n);
          }
    });
  };
}

CASE(texture, "") {
  constexpr int n = 512;
  job.launch("rotate_image", {n, n}, {16, 16});
  job.scalar(n);
  const float* image = job.texture(n);
  float* out = job.output<float>(n * n);
  // Texture units keep eight bits of each weight.
  job.tolerance = 1e-2;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      const float* __restrict texels = image;
      float* __restrict pixels = out;
      auto texel = [=](int x, int y) {
        return texels[std::min(std::max(y, 0), n - 1) * n + std::min(std::max(x, 0), n - 1)];
      };
      auto blend = [](float from, float to, float weight) { return from + (to - from) * weight; };
      for (int y = begin; y < end; y++)
        for (int x = 0; x < n; x++) {
          const float u = 0.8f * (x - n / 2) - 0.6f * (y - n / 2) + n / 2 - 0.5f, left = std::floor(u);
          const float v = 0.6f * (x - n / 2) + 0.8f * (y - n / 2) + n / 2 - 0.5f, top = std::floor(v);
          const int i = left, j = top;
          pixels[y * n + x] = blend(blend(texel(i, j), texel(i + 1, j), u - left),
                                    blend(texel(i, j + 1), texel(i + 1, j + 1), u - left), v - top);
        }
    });
  };
}
