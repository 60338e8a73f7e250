#include "../host/job.h"

// For start-up time and launch latency.
CASE(tiny, "unlisted") {
  job.launch("tiny", {1}, {1});
  int* out = job.output<int>(1);
  job.native = [=] { *out = 42; };
}

static void saxpy(Job& job, int n) {
  job.launch("saxpy", {unsigned(n)}, {256});
  job.scalar(n);
  job.scalar(0.5f);
  const float* x = job.input<float>(n, random_unit);
  float* y = job.output<float>(n, random_unit);
  job.tolerance = 1e-6;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      for (int i = begin; i < end; i++) y[i] += 0.5f * x[i];
    });
  };
}

CASE(saxpy_64k, "core regular") { saxpy(job, 1 << 16); }
CASE(saxpy_16m, "core regular") { saxpy(job, 1 << 24); }

CASE(half_axpy, "") {
  constexpr int n = 1 << 20;
  job.launch("half_axpy", {n}, {256});
  job.scalar(n);
  job.scalar(0.75f);
  const _Float16* x = job.input<_Float16>(n, random_unit);
  const _Float16* y = job.input<_Float16>(n, random_unit);
  _Float16* out = job.output<_Float16>(n);
  job.tolerance = 1e-3;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      for (int i = begin; i < end; i++) out[i] = 0.75f * float(x[i]) + float(y[i]);
    });
  };
}

CASE(grid_stride, "") {
  constexpr int n = 1 << 20;
  job.launch("grid_stride", {120 * 256}, {256});
  job.scalar(n);
  const float* x = job.input<float>(n, random_unit);
  const float* y = job.input<float>(n, random_unit);
  float* out = job.output<float>(n);
  job.tolerance = 1e-6;
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      for (int i = begin; i < end; i++) out[i] = x[i] + 3 * y[i];
    });
  };
}

CASE(grayscale, "regular") {
  constexpr int n = 1920 * 1080;
  job.launch("grayscale", {n}, {256});
  job.scalar(n);
  const uint32_t* pixels = job.input<uint32_t>(n, random_bits);
  uint8_t* gray = job.output<uint8_t>(n);
  job.native = [=] {
    parallel(n, [=](int begin, int end) {
      const uint32_t* __restrict in = pixels;
      uint8_t* __restrict out = gray;
      for (int i = begin; i < end; i++)
        out[i] = (77 * (in[i] & 255) + 150 * (in[i] >> 8 & 255) + 29 * (in[i] >> 16 & 255)) >> 8;
    });
  };
}

template <int width, int height>
static void add_bias(Job& job, Job::Shape block) {
  job.launch("add_bias", {width, height}, block);
  job.scalar(width);
  job.scalar(height);
  const float* in = job.input<float>(width * height, random_unit);
  const float* bias = job.input<float>(width, [](size_t) { return -random_unit(); });
  float* out = job.output<float>(width * height);
  job.native = [=] {
    parallel(height, [=](int begin, int end) {
      for (int y = begin; y < end; y++)
        for (int x = 0; x < width; x++) out[y * width + x] = std::max(in[y * width + x] + bias[x], 0.0f);
    });
  };
}

CASE(short_rows, "regular") { add_bias<512, 1024>(job, {8, 8}); }
// Every third block is cut short, in the middle of a wave.
CASE(partial_blocks, "regular") { add_bias<301, 2000>(job, {128}); }
